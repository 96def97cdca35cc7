// Padding where it pays: before small hot loops, hot targets of jumps, and functions that are
// called often. A processor fetches from one line at a time, so each line that a hot stretch enters
// costs about as much as a taken branch. Everything else is packed tight, since most of the gain
// comes from touching fewer cache lines.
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
  HOT_TARGET_ARRIVALS = 30000, // A function with as many calls starts a line.
  MOST_TARGET_PADDING = 32,
  LEAST_ARRIVALS_PER_FALL = 16,
  LONGEST_STRETCH = 4 * FETCH_LINE,
  BYTES_OF_AN_ACTION = 20,
};

// A stretch ends where less than this share of its arrivals goes straight on.
#define LEAST_STRAIGHT_SHARE 0.4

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

// With more room than this before the next line, the bytes span the fewest lines as they are.
static void ask_for_fewest_lines(struct block *block, uint64_t bytes, uint64_t most_padding) {
  // Nothing but its guess may lead to a reload, not even padding.
  if (block->action == ACTION_RELOAD)
    return;
  block->alignment = FETCH_LINE;
  block->most_padding = (uint8_t)min_u64((bytes - 1) % FETCH_LINE, most_padding);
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
    ask_for_fewest_lines(top, span, MOST_LOOP_PADDING);
  }
}

static uint64_t count_falling_from(const struct function *function, size_t place) {
  uint32_t from = function->order.items[place];
  uint32_t next = block_after(function, place);
  return next == NO_INDEX || function->blocks.items[from].dispatch != NO_INDEX
             ? 0
             : count_between(function, from, next);
}

// The bytes that usually run from the block at `place` on, up to a call or a taken branch.
static uint64_t measure_stretch(const struct function *function, size_t place) {
  uint64_t bytes = 0;
  for (double share = 1; share >= LEAST_STRAIGHT_SHARE && bytes <= LONGEST_STRETCH; place++) {
    const struct block *block = &function->blocks.items[function->order.items[place]];
    for (uint32_t i = block->first; i < block->first + block->size; i++) {
      bytes += function->instructions.items[i].size;
      if (is_call(&function->instructions.items[i]))
        return bytes;
    }
    bytes += replaces_instruction(block) ? BYTES_OF_AN_ACTION : 0;
    share *= (double)count_falling_from(function, place) / (double)max_u64(block->count, 1);
  }
  return bytes;
}

// Padding costs no time before a block that is hardly ever fallen into.
static void align_targets(struct function *function) {
  for (size_t place = 1; place < function->order.count; place++) {
    struct block *block = &function->blocks.items[function->order.items[place]];
    if (block->count < HOT_TARGET_ARRIVALS || block->alignment || block->piece != PIECE_HOT ||
        is_in_exclusive_sequence(function, function->order.items[place - 1]) ||
        count_falling_from(function, place - 1) > block->count / LEAST_ARRIVALS_PER_FALL)
      continue;
    uint64_t bytes = measure_stretch(function, place);
    if (bytes)
      ask_for_fewest_lines(block, bytes, MOST_TARGET_PADDING);
  }
}

void align_code(struct function *function) {
  uint64_t calls = function->entries.items[0].count;
  if (calls >= HOT_FUNCTION_CALLS)
    function->fragment.alignment =
        calls >= HOT_TARGET_ARRIVALS ? FETCH_LINE : HOT_FUNCTION_ALIGNMENT;
  align_loops(function);
  align_targets(function);
}
