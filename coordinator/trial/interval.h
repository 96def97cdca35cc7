// The statistics of a race: in what order the two sides run, when to stop, and what the times come
// to. A round runs each side once, so that drift cancels in the ratio of the two.
#pragma once

#include "coordinator/report/measurement.h"

enum side {
  SIDE_BEFORE,
  SIDE_AFTER,
  SIDE_COUNT,
};

struct lap {
  double cpu_seconds;
  double elapsed_seconds; // All that it cost, preparations included.
};

struct contest {
  bool (*run)(void *context, enum side side, struct lap *lap); // False stops the race.
  void *context;
  double budget_seconds;
  uint64_t seed;
  // If not zero, the race need only tell whether the ratio's logarithm is nearer to this than to 0.
  double suspected;
};

// The first round is a warm-up, and does not count.
bool contest_decide(const struct contest *contest, struct race_result *result);
