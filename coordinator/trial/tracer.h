// Sees which paths the commands use, however they come by them. A seccomp filter stops them at the
// system calls that take a path, and the supervisor reads the path with ptrace. Other calls run at
// full speed. Like all of the supervisor, this keeps to system calls.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum use {
  USE_LOOK = 1, // Its status, or whether it exists.
  USE_READ = 2,
  USE_LIST = 4,
  USE_WRITE = 8,
};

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
  uint32_t architecture;                // Of the first call, which is bfarm's own.
  uint64_t remembered[REMEMBERED_USES]; // Hashes, to spare the repeats.
};

// In the supervisor, and then in the child. The child's descendants are traced too.
bool tracer_attach(pid_t child);
bool tracer_install_filter(void);

// Looks at a process that waitpid() has found stopped, and lets it go on.
void tracer_resume(struct tracer *tracer, pid_t process, int status);
