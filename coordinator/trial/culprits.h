// Finds the outputs to blame when a command is clearly slower with all of them. Each race sets the
// first so many outputs against fewer, so an output that is slow only beside another is found too.
#pragma once

#include "coordinator/report/measurement.h"

// Outputs, by their places in a list.
struct stretch {
  size_t start;
  size_t end;
};

struct search {
  // Races the first `added.end` outputs against the first `added.start`. See struct contest.
  bool (*race)(void *context, struct stretch added, double suspected, struct race_result *result);
  void *context;
  size_t count;
};

// `*whole` is the race of all outputs. If that turns out to have been chance, it is replaced, and
// `*culprits` is empty. Others may be to blame as well, so the rest must be raced again.
bool find_culprits(const struct search *search, struct race_result *whole,
                   struct stretch *culprits);
