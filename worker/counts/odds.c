#include "worker/counts/odds.h"

// Relative odds among the edges of a block. In exact profiles of LLVM and PostgreSQL, two in five
// branches are taken, and a way that starts with a call is half as likely as one that does not.
#define FALL_ODDS 6
#define OTHER_ODDS 4
#define CALL_DIVISOR 2

static bool has_call(const struct function *function, const struct block *block) {
  for (uint32_t i = block->first; i < block->first + block->size; i++)
    if (is_call(&function->instructions.items[i]))
      return true;
  return false;
}

static bool is_doomed(const struct function *function, const struct edge *edge,
                      const bool *doomed_blocks) {
  if (edge->to != NO_INDEX)
    return doomed_blocks[edge->to];
  bool conditional = function->blocks.items[edge->from].edge_count > 1;
  return edge->is_unlikely || (conditional && edge->address);
}

// One backward sweep misses only what is reached by backward jumps, and a second finds most of it.
static bool *find_doomed_blocks(const struct function *function) {
  bool *doomed = arena_new_array(function->arena, bool, function->blocks.count);
  for (unsigned sweep = 0; sweep < 2; sweep++) {
    for (size_t i = function->blocks.count; i--;) {
      const struct block *block = &function->blocks.items[i];
      bool all = true;
      for (uint32_t j = 0; all && j < block->edge_count; j++)
        all = is_doomed(function, &edges_of(function, block)[j], doomed);
      doomed[i] = all;
    }
  }
  return doomed;
}

uint32_t *prior_odds(const struct function *function) {
  const bool *doomed = find_doomed_blocks(function);
  bool *calls = arena_new_array(function->arena, bool, function->blocks.count);
  for (size_t i = 0; i < function->blocks.count; i++)
    calls[i] = has_call(function, &function->blocks.items[i]);
  uint32_t *odds = arena_new_array(function->arena, uint32_t, function->edges.count);
  for (size_t i = 0; i < function->blocks.count; i++) {
    const struct block *block = &function->blocks.items[i];
    uint32_t end = block->first_edge + block->edge_count;
    uint64_t total = 0;
    for (uint32_t j = block->first_edge; j < end; j++) {
      const struct edge *edge = &function->edges.items[j];
      if (doomed[i] || !is_doomed(function, edge, doomed))
        odds[j] = edge->kind == EDGE_FALL ? FALL_ODDS : OTHER_ODDS;
      if (edge->to != NO_INDEX && calls[edge->to])
        odds[j] /= CALL_DIVISOR;
      total += odds[j];
    }
    for (uint32_t j = block->first_edge; j < end; j++)
      odds[j] = odds[j] ? (uint32_t)max_u64(odds[j] * (uint64_t)CERTAINTY / total, 1) : 0;
  }
  return odds;
}
