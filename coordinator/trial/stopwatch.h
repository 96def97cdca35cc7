// The CPU time of a supervisor's descendants. Like all of the supervisor, this keeps to system
// calls.
#pragma once

#include <stdint.h>

// In nanoseconds, in two ways.
struct cpu_time {
  // The kernel's sum over collected children. Daemons end as the supervisor's, so it lacks only the
  // children of a server that ignores SIGCHLD, which nobody collects.
  uint64_t collected;
  // By an inherited perf counter, or zero where that is not allowed. It has those too, but not
  // set-uid programs. In a virtual machine it is noisier, as it runs on while the host is away.
  uint64_t counted;
};

// Before the first child is made. The result may be negative, and is good for reading even so.
int stopwatch_start(void);
// Once all descendants have been collected.
struct cpu_time stopwatch_read(int stopwatch);
