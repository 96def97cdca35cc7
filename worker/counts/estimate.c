// How often edges run, from their prior odds alone. That only has to rank them, so one sweep in
// address order is enough: loops branch backward.
#include "worker/counts/counts.h"

#include "worker/counts/odds.h"

enum {
  ENTRY_COUNT = 1 << 20,
  SIDE_ENTRY_COUNT = 1 << 8,
  LOOP_TRIPS = 4,
};

#define LARGEST_COUNT ((uint64_t)1 << 40)

static bool goes_backward(const struct edge *edge) {
  return edge->to != NO_INDEX && edge->to <= edge->from;
}

// Compilers move unlikely blocks behind the function's return, and jump back from there
// unconditionally. That is no loop.
static bool closes_loop(const struct function *function, const struct edge *edge) {
  return goes_backward(edge) && function->blocks.items[edge->from].edge_count > 1;
}

static uint64_t arrivals(const struct function *function, uint32_t block) {
  uint64_t count = function->blocks.items[block].count;
  bool heads_loop = false;
  for (uint32_t i = function->incoming.first[block]; i < function->incoming.first[block + 1]; i++) {
    const struct edge *edge = &function->edges.items[function->incoming.edges[i]];
    count += goes_backward(edge) ? 0 : edge->count;
    heads_loop |= closes_loop(function, edge);
  }
  return min_u64(max_u64(count, SIDE_ENTRY_COUNT) * (heads_loop ? LOOP_TRIPS : 1), LARGEST_COUNT);
}

void estimate_counts(struct function *function) {
  const uint32_t *odds = prior_odds(function);
  vector_each (entry, &function->entries) {
    entry->count = entry->ways & ENTERED_BY_CALL ? ENTRY_COUNT : SIDE_ENTRY_COUNT;
    function->blocks.items[entry->block].count = entry->count;
  }
  for (uint32_t index = 0; index < function->blocks.count; index++) {
    struct block *block = &function->blocks.items[index];
    block->count = arrivals(function, index);
    for (uint32_t i = block->first_edge; i < block->first_edge + block->edge_count; i++)
      function->edges.items[i].count = 1 + block->count * odds[i] / CERTAINTY;
  }
}
