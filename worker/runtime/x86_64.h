#pragma once

#include <stdint.h>

enum {
  SYS_READ = 0,
  SYS_WRITE = 1,
  SYS_CLOSE = 3,
  SYS_FSTAT = 5,
  SYS_MMAP = 9,
  SYS_SIGPROCMASK = 14,
  SYS_PWRITE = 18,
  SYS_GETEUID = 107,
  SYS_GETTID = 186,
  SYS_OPENAT = 257,
  SYS_MKDIRAT = 258,
  SYS_UNLINKAT = 263,
  SYS_LINKAT = 265,
  SYS_FALLOCATE = 285,
  SYS_PRLIMIT = 302,
  SYS_RENAMEAT2 = 316,
  O_NOFOLLOW = 0400000,
  REGISTER_ARGUMENTS = 6,
};

struct file_status {
  uint64_t device, inode, links;
  uint32_t mode, owner, group;
  uint64_t special_device, size;
  uint64_t rest[11];
};
