// Chains are runs of blocks that are to follow one another. Layouts are built by joining them.
#pragma once

#include "worker/ir/function.h"

struct chains {
  struct function *function;
  uint32_t *next;  // For each block, or NO_INDEX.
  uint32_t *other; // For the first block of a chain its last, and the other way round.
  bool *is_first;
  bool *is_glued; // To its `next`, for good.
};

// One chain for each block, but that exclusive sequences are joined already, and kept in one piece.
// The pieces of the blocks must be set.
struct chains chains_start(struct function *function);

// Puts the edge's destination right after its source, if both are free and in one piece.
bool chains_join(struct chains *chains, const struct edge *edge);

// The first blocks of the chains, by index, except that the function's start comes first.
index_vector chains_list(const struct chains *chains);

// Sets the function's order from the first blocks of all chains.
void chains_finish(const struct chains *chains, const index_vector *firsts);

// Whether the edge's destination can be reached without a jump by putting it next.
bool may_fall_through(const struct function *function, const struct edge *edge);
