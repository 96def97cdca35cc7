// Minimum-cost circulation: the flow, conserved at every node, that best explains noisy measures.
//
// Each arc has a measured `target`. Its cost is the negative log-likelihood of that measure, were
// it a Poisson variable with a mean of `weight` times the flow. That is convex, and is taken here
// in linear pieces. So leaving a measured arc empty is very dear, and an arc where nothing was seen
// costs in proportion to how much would have been seen.
#pragma once

#include "common/base/vector.h"

// Targets must stay below this, so that sums of flows cannot overflow.
#define LARGEST_TARGET ((uint64_t)1 << 44)

struct arc {
  uint32_t from;
  uint32_t to;
  uint32_t weight;
  uint64_t target;
  uint64_t flow; // The result.
};
typedef VECTOR(struct arc) arc_vector;

// Uses integers only. Time is within a constant factor of n log n: where a graph would need more,
// or where no circulation can pass an arc, some nodes are left out of balance.
void find_circulation(arc_vector *arcs, uint32_t node_count, struct arena *arena);

// islands.c: leads a little flow from `root` to each loop that nothing enters and back, through few
// arcs that had none.
void join_islands(arc_vector *arcs, uint32_t node_count, uint32_t root, struct arena *arena);
