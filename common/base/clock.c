#include "common/base/clock.h"

#include <time.h>

uint64_t clock_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * NANOSECONDS + (uint64_t)now.tv_nsec;
}

double seconds_since(uint64_t start) {
  return (double)(clock_now() - start) / NANOSECONDS;
}
