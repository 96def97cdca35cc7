// A release costs every client a download and a restart, so it has to bring a gain.
#pragma once

#include "coordinator/batch/package.h"

// The taken branches, calls and returns that a member's variant saves, by the counts that made it.
uint64_t gain_of(const struct item *member);

// Rules out the members of each package whose gain is below the manifest's least.
void drop_small_gains(struct batch *batch);
