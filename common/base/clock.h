// Time that has passed, by a clock that nobody can set.
#pragma once

#include <stdint.h>

enum {
  NANOSECONDS = 1000 * 1000 * 1000,
};

// In nanoseconds, from an arbitrary start.
uint64_t clock_now(void);
double seconds_since(uint64_t start);
