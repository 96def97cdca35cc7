// Padding where it pays: before small hot loops, and before functions that are called often.
// Everything else is packed tight, since most of the gain comes from touching fewer cache lines.
#include "worker/passes/passes.h"

enum {
  FETCH_LINE = 64,
  LONGEST_ALIGNED_LOOP = 2 * FETCH_LINE,
  MOST_LOOP_PADDING = 40,
  HOT_LOOP_TURNS = 100000,
  // Padding that is fallen into costs time, unless the loop turns this often for each arrival.
  LEAST_TURNS_PER_ARRIVAL = 3,
  HOT_FUNCTION_CALLS = 10000,
  HOT_FUNCTION_ALIGNMENT = 32,
};

static uint64_t count_between(const struct function *function, uint32_t from, uint32_t to) {
  const struct block *block = &function->blocks.items[from];
  uint64_t count = 0;
  for (uint32_t i = 0; i < block->edge_count; i++)
    if (edges_of(function, block)[i].to == to)
      count = add_saturating(count, edges_of(function, block)[i].count);
  return count;
}

static bool is_in_exclusive_sequence(const struct function *function, uint32_t from) {
  const struct block *block = &function->blocks.items[from];
  for (uint32_t i = 0; i < block->edge_count && block->dispatch == NO_INDEX; i++)
    if (edges_of(function, block)[i].is_exclusive)
      return true;
  return false;
}

static void align_loops(struct function *function) {
  const index_vector *order = &function->order;
  uint32_t *places = arena_new_array(function->arena, uint32_t, function->blocks.count);
  uint64_t *offsets = arena_new_array(function->arena, uint64_t, order->count + 1);
  for (uint32_t i = 0; i < order->count; i++) {
    places[order->items[i]] = i;
    offsets[i + 1] = offsets[i] + block_bytes(function, &function->blocks.items[order->items[i]]);
  }
  vector_each (edge, &function->edges) {
    if (edge->to == NO_INDEX || edge->count < HOT_LOOP_TURNS || edge->kind == EDGE_TABLE ||
        !places[edge->to] || places[edge->to] > places[edge->from])
      continue;
    struct block *top = &function->blocks.items[edge->to];
    uint32_t before = order->items[places[edge->to] - 1];
    uint64_t span = offsets[places[edge->from] + 1] - offsets[places[edge->to]];
    if (!span || span > LONGEST_ALIGNED_LOOP || top->piece != PIECE_HOT ||
        is_in_exclusive_sequence(function, before) ||
        count_between(function, before, edge->to) > edge->count / LEAST_TURNS_PER_ARRIVAL)
      continue;
    // With more room than this before the next line, the loop spans the fewest lines as it is.
    top->alignment = FETCH_LINE;
    top->most_padding = (uint8_t)min_u64((span - 1) % FETCH_LINE, MOST_LOOP_PADDING);
  }
}

void align_code(struct function *function) {
  if (!switch_on(function->options, SWITCH_ALIGN_CODE))
    return;
  if (function->entries.items[0].count >= HOT_FUNCTION_CALLS)
    function->alignment = HOT_FUNCTION_ALIGNMENT;
  align_loops(function);
}
