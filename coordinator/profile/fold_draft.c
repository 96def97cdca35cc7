#include "coordinator/profile/fold_draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/file.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/walk.h"
#include "coordinator/profile/preview.h"

#define DRAFT_NAME ".bfarm-fold"

// Whoever held the lock before has renamed or removed the file, unless it was killed.
static bool lock(struct fold_draft *draft, struct error *error) {
  for (;;) {
    int descriptor =
        open(draft->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, DEFFILEMODE);
    if (descriptor < 0)
      return fail_errno(error, "cannot write %s", draft->path);
    struct stat own;
    struct stat named;
    if (TEMP_FAILURE_RETRY(flock(descriptor, LOCK_EX)) || fstat(descriptor, &own)) {
      error_set_errno(error, "cannot lock %s", draft->path);
      close(descriptor);
      return false;
    }
    if (lstat(draft->path, &named) || named.st_ino != own.st_ino) {
      close(descriptor);
      continue;
    }
    if (mark_allows(&stored_mark, draft->path, error)) {
      draft->descriptor = descriptor;
      return true;
    }
    close(descriptor);
    return false;
  }
}

static bool is_folded_file(const char *path, struct arena *arena) {
  struct profile_file file = {.path = path};
  struct error ignored;
  preview_files(&(profile_file_vector){&file, 1, 0}, 1, arena, &ignored);
  return file.head.folding.uploads.count;
}

// A draft is looked for first, since it may become a folded file meanwhile.
static bool check_above(const char *folder, struct arena *arena, struct error *error) {
  for (const char *above = folder; above[1];) {
    above = path_folder(arena, above);
    if (!access(path_join(arena, above, DRAFT_NAME), F_OK) ||
        is_folded_file(path_join(arena, above, FOLDED_NAME), arena))
      return fail(error, "%s lies in %s, which is folded as a whole; fold that instead", folder,
                  above);
  }
  return true;
}

struct draft_search {
  const char *own;
  struct arena *arena;
  const char *other;
};

static void note_draft(void *context, const struct resolution *file, bool named) {
  (void)named;
  struct draft_search *search = context;
  if (!strcmp(path_name(file->path), DRAFT_NAME) && strcmp(file->path, search->own + 1) != 0)
    search->other = arena_format(search->arena, "/%s", file->path);
}

// Listing the uploads meets the same one.
static void ignore_problem(void *context, const char *path, const struct error *reason) {
  (void)context, (void)path, (void)reason;
}

static bool check_below(const struct fold_draft *draft, struct arena *arena, struct error *error) {
  struct draft_search search = {draft->path, arena, NULL};
  walk_pattern(&(struct walk){"/", {0}, &search, note_draft, .problem = ignore_problem},
               draft->folder, ".");
  return !search.other || fail(error, "a fold of %s is under way; if it was stopped, remove %s",
                               path_folder(arena, search.other), search.other);
}

// Each fold makes its draft before it looks for others, so of two that overlap, one sees the other.
bool fold_draft_open(struct fold_draft *draft, const char *folder, struct arena *arena,
                     struct error *error) {
  *draft = (struct fold_draft){folder, path_join(arena, folder, DRAFT_NAME), -1};
  return lock(draft, error) && check_above(folder, arena, error) &&
         check_below(draft, arena, error);
}

bool fold_draft_finish(struct fold_draft *draft, struct bytes content, const char *path,
                       struct error *error) {
  if (!(!ftruncate(draft->descriptor, 0) || fail_errno(error, "cannot write")) ||
      !file_write_at(draft->descriptor, 0, content, error) ||
      !file_sync(draft->descriptor, error) ||
      !(!rename(draft->path, path) || fail_errno(error, "cannot replace")))
    return fail_within(error, "%s", path);
  close(draft->descriptor);
  draft->descriptor = -1;
  return true;
}

void fold_draft_close(struct fold_draft *draft) {
  if (draft->descriptor < 0)
    return;
  unlink(draft->path);
  close(draft->descriptor);
  draft->descriptor = -1;
}
