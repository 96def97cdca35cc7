#include "coordinator/store/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/file.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/store/attributes.h"
#include "coordinator/store/ownership/folders.h"

enum {
  FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
};

// Something to do to one name, once its folder is open.
struct change {
  struct output_tree *tree;
  const char *path;
  bool (*apply)(struct change *change, int folder, const char *name);
  bool creates;
  bool removes;
  const char *source;
  struct sighting *seen;
  struct arena *seen_arena;
  struct error *error;
  struct arena arena;
};

// The same in every run, so that one left by a killed run is reused.
static const char *name_of_draft(struct change *change, const char *name) {
  return arena_format(&change->arena, ".bfarm-%016" PRIx64, hash_of(name, strlen(name), 0));
}

static const char *draft_name(struct change *change, int folder, const char *name) {
  const char *draft = name_of_draft(change, name);
  unlinkat(folder, draft, 0);
  return draft;
}

static bool finish_draft(struct change *change, int folder, const char *draft, const char *name) {
  bool renamed =
      !renameat(folder, draft, folder, name) || fail_errno(change->error, "cannot write");
  unlinkat(folder, draft, 0); // Renaming one hard link onto another leaves both.
  return renamed;
}

static bool copy_staged(struct change *change, int from, int to) {
  struct stat status;
  text_vector warnings = {0};
  if (!file_copy(from, to, change->error) ||
      !copy_attributes(change->source, to, &change->arena, &warnings, change->error))
    return false;
  if (fstat(from, &status) || futimens(to, (struct timespec[]){status.st_atim, status.st_mtim}))
    return fail_errno(change->error, "cannot set the time");
  return file_sync(to, change->error);
}

static bool put_file(struct change *change, int folder, const char *name) {
  if (!renameat(AT_FDCWD, change->source, folder, name))
    return true;
  if (errno != EXDEV)
    return fail_errno(change->error, "cannot write");
  int from = open(change->source, O_RDONLY | O_CLOEXEC);
  if (from < 0)
    return fail_errno(change->error, "cannot read the finished file");
  const char *draft = draft_name(change, folder, name);
  int to = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  bool copied = to >= 0 ? copy_staged(change, from, to) : fail_errno(change->error, "cannot write");
  if (to >= 0 && close(to))
    copied = fail_errno(change->error, "cannot write");
  close(from);
  if (copied)
    return finish_draft(change, folder, draft, name);
  unlinkat(folder, draft, 0);
  return false;
}

static bool put_hard_link(struct change *change, int folder, const char *name) {
  const char *existing = path_join(&change->arena, change->tree->path, change->source);
  const char *draft = draft_name(change, folder, name);
  if (linkat(AT_FDCWD, existing, folder, draft, 0))
    return fail_errno(change->error, "cannot link");
  return finish_draft(change, folder, draft, name);
}

static bool put_link(struct change *change, int folder, const char *name) {
  struct stat status;
  if (lstat(path_join(&change->arena, change->tree->model, change->path), &status))
    return fail_errno(change->error, "cannot read the link");
  const char *draft = draft_name(change, folder, name);
  char present[PATH_MAX] = "";
  if (readlinkat(folder, name, present, sizeof present - 1) > 0 && !strcmp(present, change->source))
    return true;
  if (symlinkat(change->source, folder, draft))
    return fail_errno(change->error, "cannot link");
  (void)!fchownat(folder, draft, status.st_uid, status.st_gid, AT_SYMLINK_NOFOLLOW);
  return finish_draft(change, folder, draft, name);
}

static bool look(struct change *change, int folder, const char *name) {
  struct sighting *seen = change->seen;
  if (fstatat(folder, name, &seen->status, AT_SYMLINK_NOFOLLOW))
    return errno == ENOENT || fail_errno(change->error, "cannot read");
  mode_t mode = seen->status.st_mode;
  if (!S_ISLNK(mode)) {
    seen->kind = S_ISDIR(mode) ? SEEN_FOLDER : SEEN_OTHER;
    if (S_ISREG(mode))
      seen->kind = SEEN_FILE;
    return true;
  }
  char target[PATH_MAX] = "";
  if (readlinkat(folder, name, target, sizeof target - 1) < 0)
    return fail_errno(change->error, "cannot read the link");
  seen->kind = SEEN_LINK;
  seen->target = arena_text(change->seen_arena, target);
  return true;
}

static bool remove_draft(struct change *change, int folder, const char *name) {
  return !unlinkat(folder, name_of_draft(change, name), 0) || !is_mishap(errno) ||
         fail_errno(change->error, "cannot remove");
}

static bool remove_name(struct change *change, int folder, const char *name) {
  return remove_draft(change, folder, name) && (!unlinkat(folder, name, 0) || errno == ENOENT ||
                                                fail_errno(change->error, "cannot remove"));
}

// `before` is the folder's status from before it was made writable.
static void restore_folder(struct change *change, int folder, const char *path,
                           const struct stat *before, bool is_new, bool is_unsealed) {
  const char *root = change->tree->model;
  const char *model = root ? path_join(&change->arena, root, path) : "";
  struct stat wanted;
  text_vector warnings = {0};
  struct error ignored;
  bool has_model = !lstat(model, &wanted) && S_ISDIR(wanted.st_mode);
  if (has_model &&
      (is_new || ((wanted.st_mode != before->st_mode || wanted.st_uid != before->st_uid ||
                   wanted.st_gid != before->st_gid) &&
                  folder_note_exists(change->tree->notes, path))))
    copy_attributes(model, folder, &change->arena, &warnings, &ignored);
  else if (is_unsealed)
    fchmod(folder, before->st_mode & ALLPERMS);
}

// Whether the change counts as made, though the folder at `path` could not be opened.
static bool on_closed_folder(struct change *change, const char *path) {
  bool in_the_way = errno == ENOTDIR || errno == ELOOP;
  if (in_the_way && change->seen)
    change->seen->obstacle = arena_text(change->seen_arena, path);
  if (!change->creates && (in_the_way || errno == ENOENT))
    return true;
  if (in_the_way)
    return fail(change->error, "%s is a file or link, where a folder is needed; remove it", path);
  return fail_errno(change->error, "cannot open the folder %s", path);
}

static bool make_folder(struct change *change, int parent, const char *path) {
  if (!folder_note_add(change->tree->notes, path, change->error))
    return false;
  if (!mkdirat(parent, path_name(path), ACCESSPERMS))
    return true;
  error_set_errno(change->error, "cannot make the folder %s", path);
  folder_note_drop(change->tree->notes, path);
  return false;
}

// False if it may be empty and yet stays, with errno set.
static bool remove_if_empty(const struct change *change, int parent, const char *path) {
  if (!folder_note_exists(change->tree->notes, path))
    return true;
  if (unlinkat(parent, path_name(path), AT_REMOVEDIR))
    return errno != EIO;
  folder_note_drop(change->tree->notes, path);
  return true;
}

// `rest` is the end of the change's path that lies below `parent`.
static bool descend(struct change *change, int parent, const char *rest) {
  const char *slash = strchr(rest, '/');
  if (!slash)
    return change->apply(change, parent, rest);
  const char *path =
      arena_format(&change->arena, "%.*s", (int)(slash - change->path), change->path);
  int folder = openat(parent, path_name(path), FOLDER_FLAGS | O_NOFOLLOW);
  bool is_new = folder < 0 && errno == ENOENT && change->creates;
  if (is_new && !make_folder(change, parent, path))
    return false;
  if (is_new)
    folder = openat(parent, path_name(path), FOLDER_FLAGS | O_NOFOLLOW);
  if (folder < 0)
    return on_closed_folder(change, path);

  struct stat before = {.st_mode = S_IRWXU};
  bool is_unsealed = !fstat(folder, &before) && !(before.st_mode & S_IWUSR) &&
                     folder_note_exists(change->tree->notes, path) &&
                     !fchmod(folder, (before.st_mode & ALLPERMS) | S_IWUSR);
  bool done = descend(change, folder, slash + 1);
  restore_folder(change, folder, path, &before, is_new, is_unsealed);
  close(folder);
  if ((change->removes || (is_new && !done)) && !remove_if_empty(change, parent, path) && done)
    return fail_errno(change->error, "cannot remove the folder %s", path);
  return done;
}

static bool make_change(struct change change) {
  struct output_tree *tree = change.tree;
  if (change.creates && !folder_make(tree->path, change.error))
    return false;
  turns_enter(tree->turns);
  int top = open(tree->path, FOLDER_FLAGS);
  bool done = top < 0 ? on_closed_folder(&change, ".") : descend(&change, top, change.path);
  if (top >= 0)
    close(top);
  turns_leave(tree->turns);
  arena_release(&change.arena);
  return done || fail_within(change.error, "%s/%s", tree->path, change.path);
}

bool tree_put_file(struct output_tree *tree, const char *path, const char *staged,
                   struct error *error) {
  return make_change(
      (struct change){tree, path, put_file, .creates = true, .source = staged, .error = error});
}

bool tree_put_hard_link(struct output_tree *tree, const char *path, const char *existing,
                        struct error *error) {
  return make_change((struct change){tree, path, put_hard_link, .creates = true, .source = existing,
                                     .error = error});
}

bool tree_put_link(struct output_tree *tree, const char *path, const char *target,
                   struct error *error) {
  return make_change(
      (struct change){tree, path, put_link, .creates = true, .source = target, .error = error});
}

bool tree_look(struct output_tree *tree, const char *path, struct arena *arena,
               struct sighting *seen, struct error *error) {
  *seen = (struct sighting){.kind = SEEN_NOTHING};
  return make_change(
      (struct change){tree, path, look, .seen = seen, .seen_arena = arena, .error = error});
}

bool tree_read(struct output_tree *tree, const char *path, struct sighting *seen,
               struct error *error) {
  struct arena arena = {0};
  const char *absolute = path_join(&arena, tree->path, path);
  bool done = seen->kind != SEEN_FILE || file_digest_at(absolute, &seen->digest, error) ||
              !is_mishap(error->cause) || fail_within(error, "%s", absolute);
  arena_release(&arena);
  return done;
}

bool tree_remove(struct output_tree *tree, const char *path, struct error *error) {
  return make_change((struct change){tree, path, remove_name, .removes = true, .error = error});
}

bool tree_tidy(struct output_tree *tree, const char *path, struct error *error) {
  return make_change((struct change){tree, path, remove_draft, .removes = true, .error = error});
}
