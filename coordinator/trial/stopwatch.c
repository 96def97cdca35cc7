#include "coordinator/trial/stopwatch.h"

#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  THOUSAND = 1000,
};

// This clock runs in the kernel whatever it is told, but asking for that would take privileges.
int stopwatch_start(void) {
  struct perf_event_attr counter = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof counter,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .disabled = 1,
                                    .inherit = 1,
                                    .exclude_kernel = 1,
                                    .enable_on_exec = 1};
  return (int)syscall(SYS_perf_event_open, &counter, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static uint64_t nanoseconds_in(struct timeval time) {
  return ((uint64_t)time.tv_sec * THOUSAND * THOUSAND + (uint64_t)time.tv_usec) * THOUSAND;
}

struct cpu_time stopwatch_read(int stopwatch) {
  struct rusage usage = {0};
  uint64_t counted = 0;
  getrusage(RUSAGE_CHILDREN, &usage);
  if (stopwatch >= 0)
    (void)!read(stopwatch, &counted, sizeof counted);
  return (struct cpu_time){nanoseconds_in(usage.ru_utime) + nanoseconds_in(usage.ru_stime),
                           counted};
}
