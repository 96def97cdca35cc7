// A folder in $TMPDIR that does not outlast this process, even if that is killed: another process
// waits for its end, and then removes the folder.
#pragma once

#include <sys/types.h>

#include "common/base/arena.h"
#include "common/base/error.h"

struct temporary_folder {
  const char *path; // Absolute, and closed to others.
  pid_t remover;
  int lifeline;
};

// $TMPDIR, or the system's default.
const char *temporary_files_folder(void);

// It forks, so call it before any thread or worker is started.
bool temporary_folder_open(struct temporary_folder *folder, struct arena *arena,
                           struct error *error);
// Returns once the folder is gone. Does nothing to a zeroed one.
void temporary_folder_close(struct temporary_folder *folder);
