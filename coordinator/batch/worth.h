// A release costs every client a download and a restart, so it has to bring a gain.
#pragma once

#include "coordinator/batch/package.h"

// The taken branches, calls and returns that an output saves, by the counts that made it.
uint64_t gain_of_copies(const struct image_result *result);
// With what its new dynamic tables are worth.
uint64_t gain_in(const struct image_result *result);
// Those of a member's variant, if it has one.
uint64_t gain_of(const struct item *member);

// Rules out the members of each package whose gain is below the manifest's least. Returns whether
// there were any. Only a recipe with a profile has gains.
bool drop_small_gains(struct batch *batch);
