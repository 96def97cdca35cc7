#pragma once

#include <stdint.h>

enum {
  SYS_MKDIRAT = 34,
  SYS_UNLINKAT = 35,
  SYS_LINKAT = 37,
  SYS_FALLOCATE = 47,
  SYS_OPENAT = 56,
  SYS_CLOSE = 57,
  SYS_READ = 63,
  SYS_WRITE = 64,
  SYS_PWRITE = 68,
  SYS_FSTAT = 80,
  SYS_SIGPROCMASK = 135,
  SYS_GETEUID = 175,
  SYS_GETTID = 178,
  SYS_MMAP = 222,
  SYS_PRLIMIT = 261,
  SYS_RENAMEAT2 = 276,
  O_NOFOLLOW = 0100000,
  REGISTER_ARGUMENTS = 8,
};

struct file_status {
  uint64_t device, inode;
  uint32_t mode, links, owner, group;
  uint64_t special_device, padding, size;
  uint64_t rest[9];
};
