// How likely each edge is before any profile is seen. It decides where samples cannot, and where
// instrumentation puts its counters.
#pragma once

#include "worker/ir/function.h"

#define CERTAINTY 1024

// For each edge, its share of its block's executions, of CERTAINTY. It is zero for an edge that
// leads only to a trap or a call that does not return, or to a part that the compiler split off.
uint32_t *prior_odds(const struct function *function);
