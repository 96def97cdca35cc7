#include "common/base/kernel.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

enum {
  MEMORY_FILE_CLOSE_ON_EXEC = 1,
};

// glibc has kept no copy of the process's number since 2.25, so it needs no word of this.
pid_t fork_bare(void) {
  return (pid_t)syscall(SYS_clone, (long)SIGCHLD, NULL, NULL, NULL, NULL);
}

void close_from(int first) {
  if (syscall(CALL_CLOSE_RANGE, first, UINT_MAX, 0))
    for (long descriptor = sysconf(_SC_OPEN_MAX); descriptor >= first; descriptor--)
      close((int)descriptor);
}

int memory_file_open(const char *name) {
  return (int)syscall(__NR_memfd_create, name, MEMORY_FILE_CLOSE_ON_EXEC);
}

ssize_t copy_in_kernel(int input, off_t *from, int output, off_t *to, size_t size) {
  return syscall(__NR_copy_file_range, input, from, output, to, size, 0);
}

bool random_bytes(void *bytes, size_t size) {
  return TEMP_FAILURE_RETRY(syscall(__NR_getrandom, bytes, size, 0)) == (long)size;
}

unsigned processor_count(void) {
  cpu_set_t allowed;
  long count = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN)
                                                              : CPU_COUNT(&allowed);
  return count > 0 ? (unsigned)count : 1;
}
