// Spans of time, which manifests and options give in days.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SECONDS_PER_DAY ((uint64_t)24 * 60 * 60)
// A week's work then counts as much as all before it, and no day of the week is forgotten.
#define DEFAULT_HALF_LIFE (7 * SECONDS_PER_DAY)

#define MOST_DAYS 36500
#define DAYS_RANGE "a number of days from 0 to 36500"

// Only zero days give zero seconds.
static inline bool days_to_seconds(double days, uint64_t *seconds) {
  if (!(days >= 0 && days <= MOST_DAYS))
    return false;
  *seconds = (uint64_t)(days * (double)SECONDS_PER_DAY + 0.5);
  *seconds += days > 0 && !*seconds;
  return true;
}
