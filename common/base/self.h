// How bfarm finds its own executable, also in a root without /proc.
#pragma once

#include <limits.h>
#include <stdbool.h>

// It names this very build, even after an upgrade has replaced the file.
#define RUNNING_EXECUTABLE "/proc/self/exe"

enum {
  // An entry of the auxiliary vector in which the portable folder's starter keeps the kernel's
  // AT_EXECFN, since the loader overwrites that.
  AT_STARTED_AS = 0x62660001,
};

// The path that was given to execve().
const char *started_as(void);
// A path by which to open or run the executable, as long as the current folder stays the same.
const char *own_executable(void);
// Its absolute path, for other processes. Sets errno if it fails.
bool locate_own_executable(char path[PATH_MAX]);
