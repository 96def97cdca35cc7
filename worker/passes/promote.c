// A dispatch that mostly takes one case first compares its index with that case's. The case can
// then be laid out as a fall-through, and the table is read only for the others.
#include "worker/passes/passes.h"

#include "worker/ir/calls.h"
#include "worker/ir/dataflow.h"
#include "worker/ir/target.h"

enum {
  LEAST_GUESSES = 5000,
  LEAST_HITS_PER_MISS = 3,
};

struct promotion {
  uint32_t instruction; // The dispatch's load.
  uint32_t block;
  uint32_t edge; // The one guessed.
  uint64_t guess;
  uint64_t hits;
};
typedef VECTOR(struct promotion) promotion_vector;

static bool is_worth_guessing(const struct function *function, uint64_t hits, uint64_t count) {
  if (switch_on(function->recipe, SWITCH_EAGER))
    return hits > 0;
  return hits >= LEAST_GUESSES && hits / LEAST_HITS_PER_MISS >= count - hits;
}

// The profile counts edges, so it tells of an entry only if no other has the same target.
static bool choose_case(const struct function *function, const struct dispatch *dispatch,
                        struct promotion *best) {
  unsigned entries = 0;
  for (uint32_t i = 0; i < dispatch->edges.count; i++) {
    uint32_t edge = dispatch->edges.items[i];
    entries += edge == best->edge;
    if (function->edges.items[edge].count > best->hits) {
      *best = (struct promotion){dispatch->load, best->block, edge, i,
                                 function->edges.items[edge].count};
      entries = 1;
    }
  }
  return entries == 1 && function->edges.items[best->edge].to != NO_INDEX;
}

static void find_case(struct function *function, uint32_t index, const register_set **live,
                      promotion_vector *found) {
  const struct block *block = &function->blocks.items[index];
  const struct dispatch *dispatch = &function->dispatches.items[block->dispatch];
  const struct call_hooks *hooks = function->target->calls;
  struct promotion promotion = {.block = index, .edge = NO_INDEX};
  if (!dispatch->is_table_proven || !hooks->may_guess_case ||
      !choose_case(function, dispatch, &promotion) ||
      !is_worth_guessing(function, promotion.hits, max_u64(block->count, promotion.hits)) ||
      !hooks->may_guess_case(dispatch))
    return;
  if (!are_flags_live(function, dispatch->load, live))
    vector_push(function->arena, found, promotion);
}

static void promote(struct function *function, const struct promotion *promotion) {
  uint32_t index = split_block(function, promotion->block, promotion->instruction);
  uint32_t hit = add_guess(function, index, ACTION_GUESS_CASE, promotion->guess, promotion->hits);
  struct edge *shared = &function->edges.items[promotion->edge];
  function->edges.items[hit].to = shared->to;
  function->edges.items[hit].address = shared->address;
  shared->count = 0;
}

void promote_cases(struct function *function) {
  if (!function->dispatches.count)
    return;
  promotion_vector found = {0};
  const register_set *live = NULL;
  index_incoming_edges(function);
  for (uint32_t i = 0; i < function->blocks.count; i++)
    if (function->blocks.items[i].count && function->blocks.items[i].dispatch != NO_INDEX)
      find_case(function, i, &live, &found);
  vector_each (promotion, &found)
    promote(function, promotion);
}
