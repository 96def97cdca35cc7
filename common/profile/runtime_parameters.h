// What the linker tells the counting runtime. This header is freestanding.
// The structure is the last thing in the runtime's code. Places are given as distances from it, so
// that the runtime needs no relocation.
#pragma once

#include <stdint.h>

// Where the runtime finds the environment and the auxiliary vector.
enum environment_place {
  ENVIRONMENT_ON_STACK,     // It is the entry point.
  ENVIRONMENT_IN_ARGUMENTS, // It is an initializer, and gets argc, argv and envp.
  ENVIRONMENT_IN_PROC,      // It is an initializer, and its arguments may be garbage.
};

struct runtime_parameters {
  int64_t start; // The runtime's own first instruction.
  int64_t next;  // The routine to go on to. Zero for none.
  int64_t front; // The front of the counts file.
  int64_t counters;
  uint64_t counters_size;
  uint64_t environment_place;
};
