// Linux without a C library: the runtime also runs inside libc and ld.so, before they are set up.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Each architecture's header gives the numbers of the calls, O_NOFOLLOW, struct file_status, and
// how many arguments a function gets in registers.
#include ARCHITECTURE_HEADER

enum {
  AT_FDCWD = -100,
  O_RDWR = 02,
  O_CREAT = 0100,
  O_EXCL = 0200,
  O_NOCTTY = 0400,
  O_NONBLOCK = 04000,
  O_CLOEXEC = 02000000,
  O_PATH = 010000000,
  S_IFMT = 0170000,
  S_IFREG = 0100000,
  RENAME_NOREPLACE = 1,
  PROT_READ_WRITE = 3,
  MAP_SHARED = 0x1,
  MAP_PRIVATE = 0x2,
  MAP_FIXED = 0x10,
  MAP_ANONYMOUS = 0x20,
  RLIMIT_FSIZE = 1,
  ENOENT = 2,
  EINTR = 4,
  EFAULT = 14,
  EEXIST = 17,
  EOPNOTSUPP = 95,
  AT_NULL = 0,
  AT_PAGESZ = 6,
  AT_ENTRY = 9,
  AT_SECURE = 23,
  AT_EXECFN = 31,
  PATH_MAX = 4096,
};

// Returns the result, or minus an error number. In the architecture's assembly file.
long kernel_call(long a, long b, long c, long d, long e, long f, long number);

// Makes a system call, again if a signal interrupts it. Missing arguments are zero.
#define call(...) call_with_six(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define call_with_six(number, a, b, c, d, e, f, ...)                                               \
  call_until_done((long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f), number)

static inline long call_until_done(long a, long b, long c, long d, long e, long f, long number) {
  long result;
  do
    result = kernel_call(a, b, c, d, e, f, number);
  while (result == -EINTR);
  return result;
}

// Linux releases the descriptor even if the call is interrupted.
static inline void close_file(long descriptor) {
  kernel_call(descriptor, 0, 0, 0, 0, 0, SYS_CLOSE);
}
