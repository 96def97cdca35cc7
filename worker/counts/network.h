// A function's graph as a flow network, with an arc for each block, edge and entry.
#pragma once

#include "worker/counts/flow.h"
#include "worker/ir/function.h"

struct network {
  const struct function *function;
  arc_vector arcs;
  // Parts of `arcs`, indexed as in the function.
  struct arc *blocks;
  struct arc *edges;
  struct arc *entries;
};

// All targets and weights are zero.
struct network network_of(const struct function *function);

// Sets the flows. Whatever has flow can then be reached from an entry by arcs that have some.
void network_solve(struct network *network);

// Adds the flows, each times `rate` over 2^`bits`, to the function's counts. None is rounded to
// zero.
void network_add_to(const struct network *network, uint64_t rate, unsigned bits,
                    struct function *function);

// The block that holds `address`, or NO_INDEX.
uint32_t block_around(const struct function *function, uint64_t address);
// Borrows those that start in the block.
count_vector records_of(const struct function *function, const struct block *block,
                        const count_vector *records);
