// Sees which paths the commands use, however they come by them. A seccomp filter stops them at the
// system calls that take a path, and the supervisor reads the path with ptrace. Other calls run at
// full speed. Like all of the supervisor, this keeps to system calls.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "coordinator/trial/divert/divert.h"

// The first two are as the supervisor sees them.
struct path_use {
  unsigned uses;
  char root[PATH_MAX];
  char folder[PATH_MAX]; // What a relative path starts from.
  char path[PATH_MAX];
};

enum {
  REMEMBERED_USES = 1 << 14,
};

enum observation {
  FOUND_NOTHING,
  FOUND_USE,
  FOUND_BLIND_SPOT, // The process may use paths unseen.
  FOUND_DEBUGGER,   // It wants to trace, and a process can have only one tracer.
};

struct tracer {
  // Called while the process waits. `use` is filled in for FOUND_USE.
  void (*observe)(enum observation found, struct path_use *use);
  bool notes_uses;
  struct diverter diverter;             // Zeroed unless the commands are diverted.
  uint32_t architecture;                // Of the first call, which is bfarm's own.
  uint64_t remembered[REMEMBERED_USES]; // Hashes, to spare the repeats.
};

// Has the commands' paths diverted too. Fails with errno set.
bool tracer_divert(struct tracer *tracer, const struct diversion *diversion);

// In the supervisor, and then in the child. The child's descendants are traced too.
bool tracer_attach(pid_t child);
bool tracer_install_filter(const struct diversion *diversion);

// For all that waitpid() tells. It looks at a process that has stopped, and lets it go on.
void tracer_notice(struct tracer *tracer, pid_t process, int status);
