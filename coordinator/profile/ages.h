// How old dated profiles are. Ages count from the newest profile and not from the clock, so that a
// run can be repeated. A host whose clock is years ahead would then make all others old. So times
// are parted into eras wherever none falls for long, and the newest era must be well attested to be
// taken for the present.
#pragma once

#include "common/base/vector.h"

struct era {
  uint64_t first;
  uint64_t last;
  uint64_t support; // Its profiles, each faded by its age within the era.
};

struct calendar {
  VECTOR(struct era) eras; // In order.
  struct era present;      // Zeros if there are no times.
};

// Sorts the times. With a `half_life` of zero, there is at most one era.
struct calendar calendar_of(address_vector *times, uint64_t half_life, struct arena *arena);

// `time` is one of the calendar's. An era after the present counts from its own end.
uint64_t calendar_age(const struct calendar *calendar, uint64_t time);

// As 2031-02-03, in UTC.
const char *date_of(uint64_t time, struct arena *arena);
