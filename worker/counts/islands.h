// The cheapest circulation may turn in a loop that nothing enters. No program runs like that.
#pragma once

#include "worker/counts/flow.h"

// Leads a little flow from `root` to each such loop and back, through few arcs that had none.
void join_islands(arc_vector *arcs, uint32_t node_count, uint32_t root, struct arena *arena);
