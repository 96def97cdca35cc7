#include "coordinator/record/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/profile/formats/stored.h"
#include "coordinator/store/ownership/mark.h"

#define STAMP_FORMAT "%Y%m%dT%H%M%SZ-"
#define STAMP_PATTERN "[0-9]???????T[0-9]?????Z-"
#define STAMP_LENGTH (sizeof "20000101T000000Z-" - 1)
#define SUFFIX ".profile"

bool spool_check(const char *folder, struct error *error) {
  struct arena scratch = {0};
  const char *existing = folder;
  while (*existing && access(existing, F_OK) && errno == ENOENT)
    existing = path_folder(&scratch, existing);
  // The dot fails for a file.
  bool is_usable = !eaccess(path_join(&scratch, existing, "."), W_OK | X_OK) ||
                   fail_errno(error, "cannot write to %s", folder);
  arena_release(&scratch);
  return is_usable;
}

int spool_lock(const char *folder) {
  struct error ignored; // Adding to it tells the cause.
  int lock = folder_make(folder, &ignored) ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
  if (lock >= 0)
    TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));
  return lock;
}

const char *spool_add(const char *folder, const struct profile *profile, struct arena *arena,
                      struct error *error) {
  char stamp[2 * STAMP_LENGTH] = "";
  time_t recorded_at = (time_t)profile->time;
  struct tm parts;
  strftime(stamp, sizeof stamp, STAMP_FORMAT, gmtime_r(&recorded_at, &parts));
  const char *path =
      path_join(arena, folder, arena_format(arena, "%s" SUFFIX, unique_name(arena, stamp)));
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  bool is_stored = folder_make(folder, error) && store_profile(profile, path, error);
  sigprocmask(SIG_SETMASK, &before, NULL);
  return is_stored ? path : NULL;
}

static bool is_recorded(const char *path, struct arena *arena) {
  static const struct mark mark = {"a stored profile", .start = STORED_MAGIC};
  const char *name = path_name(path);
  if (fnmatch(STAMP_PATTERN "*" SUFFIX, name, 0))
    return false;
  int length = (int)(strlen(name) - STAMP_LENGTH - strlen(SUFFIX));
  return is_unique_name(arena_format(arena, "%.*s", length, name + STAMP_LENGTH), "") &&
         mark_is_on(&mark, path);
}

bool spool_trim(const char *folder, size_t kept, const char *newest, struct error *error) {
  struct arena arena = {0};
  text_vector names = {0};
  bool done = folder_list(&arena, folder, &names) || fail_errno(error, "cannot list %s", folder);
  size_t seen = 1;
  for (size_t i = names.count; done && i--;) {
    const char *path = path_join(&arena, folder, names.items[i]);
    if (strcmp(path, newest) != 0 && is_recorded(path, &arena) && ++seen > kept)
      done = !unlink(path) || errno == ENOENT || fail_errno(error, "cannot remove %s", path);
  }
  arena_release(&arena);
  return done;
}
