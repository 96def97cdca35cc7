#include "worker/passes/chains.h"

static uint32_t start_block(const struct function *function) {
  return function->entries.items[0].block;
}

bool may_fall_through(const struct function *function, const struct edge *edge) {
  const struct block *from = &function->blocks.items[edge->from];
  if (edge->to == NO_INDEX || edge->to == edge->from || edge->kind == EDGE_TABLE ||
      edge->kind == EDGE_MISS || from->is_dropped)
    return false;
  return edge->kind == EDGE_FALL || !(last_instruction(function, from)->flags & IS_ONE_WAY);
}

bool chains_join(struct chains *chains, const struct edge *edge) {
  const struct function *function = chains->function;
  if (!may_fall_through(function, edge) || chains->next[edge->from] != NO_INDEX ||
      !chains->is_first[edge->to] || edge->to == start_block(function) ||
      chains->other[edge->to] == edge->from ||
      function->blocks.items[edge->from].piece != function->blocks.items[edge->to].piece)
    return false;
  uint32_t first = chains->other[edge->from];
  uint32_t last = chains->other[edge->to];
  chains->next[edge->from] = edge->to;
  chains->is_first[edge->to] = false;
  chains->other[first] = last;
  chains->other[last] = first;
  return true;
}

struct chains chains_start(struct function *function) {
  size_t count = function->blocks.count;
  struct chains chains = {function, arena_new_array(function->arena, uint32_t, count),
                          arena_new_array(function->arena, uint32_t, count),
                          arena_new_array(function->arena, bool, count),
                          arena_new_array(function->arena, bool, count)};
  for (uint32_t i = 0; i < count; i++) {
    chains.next[i] = NO_INDEX;
    chains.other[i] = i;
    chains.is_first[i] = !function->blocks.items[i].is_dropped;
  }
  vector_each (edge, &function->edges)
    if (edge->is_exclusive)
      function->blocks.items[edge->from].piece = function->blocks.items[edge->to].piece = PIECE_HOT;
  function->blocks.items[start_block(function)].piece = PIECE_HOT;
  vector_each (edge, &function->edges)
    if (edge->is_exclusive)
      chains.is_glued[edge->from] |= chains_join(&chains, edge);
  return chains;
}

index_vector chains_list(const struct chains *chains) {
  const struct function *function = chains->function;
  index_vector firsts = {0};
  vector_push(function->arena, &firsts, start_block(function));
  for (uint32_t i = 0; i < function->blocks.count; i++)
    if (chains->is_first[i] && i != start_block(function))
      vector_push(function->arena, &firsts, i);
  return firsts;
}

void chains_finish(const struct chains *chains, const index_vector *firsts) {
  struct function *function = chains->function;
  function->order.count = 0;
  for (unsigned piece = 0; piece < CODE_PIECES; piece++)
    vector_each (first, firsts)
      if (function->blocks.items[*first].piece == piece)
        for (uint32_t block = *first; block != NO_INDEX; block = chains->next[block])
          vector_push(function->arena, &function->order, block);
}
