#include "coordinator/store/ownership/deed.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/files/version.h"

#define DEED_HEADER "bfarm deed 1\n"
#define BEING_WRITTEN DEED_HEADER "open\n"

enum {
  DEED_SIZE_LIMIT = 256,
};

// A deed, while all of the state folder's are locked.
struct deed {
  struct arena arena;
  const char *written; // The folder of all proofs.
  const char *file;
  const char *path;
  int lock_file;
};

static bool open_deed(struct deed *deed, const char *state, const char *name, struct error *error) {
  *deed = (struct deed){.lock_file = -1};
  struct arena *arena = &deed->arena;
  deed->written = path_join(arena, state, "written");
  const char *folder = path_join(arena, deed->written, "deeds");
  deed->file = path_join(arena, state, name);
  deed->path = path_join(arena, folder, digest_name(arena, digest_of(text_bytes(name))));
  if (!folder_make(folder, error))
    return false;
  deed->lock_file =
      open(path_join(arena, folder, "lock"), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
  if (deed->lock_file < 0)
    return fail_errno(error, "cannot write in %s", folder);
  TEMP_FAILURE_RETRY(flock(deed->lock_file, LOCK_EX));
  return true;
}

static void close_deed(struct deed *deed) {
  if (deed->lock_file >= 0)
    close(deed->lock_file);
  arena_release(&deed->arena);
}

static bool has_lock_file(struct arena *arena, const char *folder) {
  text_vector names;
  folder_list(arena, folder, &names);
  vector_each (name, &names)
    if (bytes_start_with(text_bytes(*name), "lock"))
      return true;
  return false;
}

// Release 0.1.0 kept no deeds. It alone left lock files among its receipts.
static bool predates_deeds(struct deed *deed, const struct stat *status) {
  struct stat first_deed;
  if (fstat(deed->lock_file, &first_deed) ||
      modification_time(status) > modification_time(&first_deed))
    return false;
  text_vector names;
  folder_list(&deed->arena, deed->written, &names);
  vector_each (name, &names)
    if (is_digest_name(*name) &&
        has_lock_file(&deed->arena, path_join(&deed->arena, deed->written, *name)))
      return true;
  return false;
}

static bool describe(struct deed *deed, struct bytes *text, struct error *error) {
  struct digest digest;
  if (!file_digest_at(deed->file, &digest, error))
    return fail_within(error, "%s", deed->file);
  *text =
      text_bytes(arena_format(&deed->arena, DEED_HEADER "%s\n", digest_name(&deed->arena, digest)));
  return true;
}

static bool in_the_way(const struct deed *deed, struct error *error) {
  return fail(error,
              "%s is in the way, and is not as bfarm wrote it; remove it, or name another "
              "\"state\"",
              deed->file);
}

static bool is_free_or_own(struct deed *deed, struct error *error) {
  struct stat status;
  if (lstat(deed->file, &status))
    return errno == ENOENT || fail_errno(error, "cannot use %s", deed->file);
  if (!S_ISREG(status.st_mode))
    return in_the_way(deed, error);
  if (!status.st_size) // As the rotation of logs leaves it.
    return true;
  struct bytes recorded;
  struct bytes actual;
  if (!file_read(&deed->arena, deed->path, DEED_SIZE_LIMIT, &recorded, error))
    return error->cause == ENOENT ? predates_deeds(deed, &status) || in_the_way(deed, error)
                                  : fail_within(error, "%s", deed->path);
  return bytes_equal(recorded, text_bytes(BEING_WRITTEN)) ||
         (describe(deed, &actual, error) &&
          (bytes_equal(recorded, actual) || in_the_way(deed, error)));
}

static bool begin(struct deed *deed, struct error *error) {
  return is_free_or_own(deed, error) && file_replace(deed->path, text_bytes(BEING_WRITTEN), error);
}

// If this fails, the deed stays open, which costs the next run nothing.
static void end(struct deed *deed) {
  struct bytes text;
  struct error error;
  if (describe(deed, &text, &error))
    file_replace(deed->path, text, &error);
  else if (error.cause == ENOENT)
    unlink(deed->path);
}

bool deed_check(const char *state, const char *name, struct error *error) {
  struct deed deed;
  bool allowed = open_deed(&deed, state, name, error) && is_free_or_own(&deed, error);
  close_deed(&deed);
  return allowed;
}

bool deed_begin(const char *state, const char *name, struct error *error) {
  struct deed deed;
  bool begun = open_deed(&deed, state, name, error) && begin(&deed, error);
  close_deed(&deed);
  return begun;
}

void deed_end(const char *state, const char *name) {
  struct deed deed;
  struct error ignored;
  if (open_deed(&deed, state, name, &ignored))
    end(&deed);
  close_deed(&deed);
}

bool deed_replace(const char *state, const char *name, struct bytes content, struct error *error) {
  struct deed deed;
  bool begun = open_deed(&deed, state, name, error) && begin(&deed, error);
  bool replaced = begun && file_replace(deed.file, content, error);
  if (begun)
    end(&deed);
  close_deed(&deed);
  return replaced;
}

void deed_remove(const char *state, const char *name) {
  struct deed deed;
  struct error ignored;
  if (open_deed(&deed, state, name, &ignored) && is_free_or_own(&deed, &ignored) &&
      !unlink(deed.file))
    unlink(deed.path);
  close_deed(&deed);
}
