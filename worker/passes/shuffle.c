// A random layout, to try the rest of bfarm on cases that no profile would produce.
// It depends on the seed and the function's address alone.
#include "worker/passes/passes.h"

#include "worker/passes/chains.h"

enum {
  COLD_ONE_IN = 3,
  JOIN_ONE_IN = 2,
};

void shuffle_blocks(struct function *function) {
  uint64_t state = function->recipe->seed;
  state = next_random(&state) ^ function->address;
  bool split = switch_on(function->recipe, SWITCH_SPLIT_FUNCTIONS);
  vector_each (block, &function->blocks)
    block->piece = next_random(&state) % COLD_ONE_IN == 0 && split ? PIECE_COLD : PIECE_HOT;
  struct chains chains = chains_start(function);
  vector_each (edge, &function->edges)
    if (next_random(&state) % JOIN_ONE_IN == 0)
      chains_join(&chains, edge);

  index_vector firsts = chains_list(&chains);
  if (switch_on(function->recipe, SWITCH_REORDER_BLOCKS))
    shuffle_indices(firsts.items + 1, firsts.count - 1, &state);
  chains_finish(&chains, &firsts);
}
