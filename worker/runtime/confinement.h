// A seccomp filter may kill the process for a call that the program itself never makes. No call
// tells what a filter allows, but /proc shows that there is one, and hints at whose it is.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum freedom {
  FREEDOM_FULL,
  FREEDOM_BASIC, // Only to open, read, write, fstat, mmap and close.
  FREEDOM_NONE,
};

struct confinement {
  enum freedom freedom;
  uint64_t user; // The effective one.
};

struct confinement find_confinement(void);
// Writing past the limit would raise SIGXFSZ.
bool may_write(enum freedom freedom, uint64_t size);
