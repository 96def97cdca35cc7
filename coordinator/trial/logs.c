#include "coordinator/trial/logs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/store/ownership/deed.h"

bool logs_open(struct logs *logs, const struct lineup *lineup, const char *trial,
               struct arena *arena, struct error *error) {
  const char *state = lineup->manifest->state;
  const char *folder = arena_format(arena, "logs%s", lineup_suffix(lineup, arena));
  const char *lock = arena_format(arena, "%s/written/%s.lock", state, folder);
  int lock_file = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
  if (lock_file < 0)
    return fail_errno(error, "cannot create %s", lock);
  if (flock(lock_file, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
    folder = arena_format(arena, "%s.%s", folder, path_name(lineup->site->folder));
  *logs = (struct logs){state, trial, folder, .lock_file = lock_file};
  text_vector names;
  folder_list(arena, path_join(arena, state, folder), &names);
  vector_each (name, &names)
    if (!lineup->is_repeating && !fnmatch(arena_format(arena, "%s-[1-9]*.log", trial), *name, 0))
      deed_remove(state, path_join(arena, folder, *name));
  return folder_make(path_join(arena, state, folder), error);
}

void logs_close(struct logs *logs) {
  if (logs->folder)
    close(logs->lock_file);
}

const char *log_name(const struct logs *logs, size_t command, const char *purpose,
                     struct arena *arena) {
  return arena_format(arena, "%s/%s-%zu%s.log", logs->folder, logs->trial,
                      logs->first_command + command + 1, purpose);
}

const char *log_rename(const struct logs *logs, const char *from, const char *to) {
  struct error ignored;
  if (!deed_begin(logs->state, to, &ignored))
    return from;
  struct arena arena = {0};
  bool renamed = !rename(path_join(&arena, logs->state, from), path_join(&arena, logs->state, to));
  arena_release(&arena);
  deed_end(logs->state, to);
  return renamed ? to : from;
}
