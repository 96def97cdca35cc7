// Blocks that only pad or jump exist because of the original layout, and are of no use in another.
// A conditional branch to a jump out of the function becomes a conditional tail call.
#include "worker/passes/passes.h"

enum {
  LONGEST_THREAD = 8,
};

static bool only_passes_on(const struct function *function, const struct block *block) {
  if (block->action || block->edge_count != 1 || edges_of(function, block)->is_exclusive)
    return false;
  for (uint32_t i = block->first; i < block->first + block->size; i++)
    if (function->instructions.items[i].kind != KIND_JUMP && !is_dropped_nop(function, i))
      return false;
  return true;
}

static void thread_edge(struct function *function, const bool *passes_on, struct edge *edge) {
  for (unsigned step = 0; step < LONGEST_THREAD && edge->to != NO_INDEX && passes_on[edge->to];
       step++) {
    const struct edge *onward = edges_of(function, &function->blocks.items[edge->to]);
    // Only a conditional branch gains by leaving at once, and a table entry must stay a landing.
    bool may_leave = edge->kind != EDGE_TABLE &&
                     function->blocks.items[edge->from].edge_count > 1 &&
                     switch_on(function->recipe, SWITCH_CONDITIONAL_TAIL_CALLS);
    // A jump to the PLT is better left a jump, which can go through the GOT.
    if (onward == edge || (onward->to == NO_INDEX &&
                           (!may_leave || input_is_in_plt(function->input, onward->address))))
      return;
    bypass_block(function, edge);
  }
}

// Marks the blocks that earlier passes have cut off.
void drop_unreachable(struct function *function) {
  index_vector reached = {0};
  vector_each (block, &function->blocks) {
    block->is_dropped = !block->is_entry;
    if (block->is_entry)
      vector_push(function->arena, &reached, (uint32_t)(block - function->blocks.items));
  }
  for (size_t next = 0; next < reached.count; next++) {
    const struct block *block = &function->blocks.items[reached.items[next]];
    for (uint32_t i = 0; i < block->edge_count; i++) {
      uint32_t to = edges_of(function, block)[i].to;
      if (to != NO_INDEX && function->blocks.items[to].is_dropped) {
        function->blocks.items[to].is_dropped = false;
        vector_push(function->arena, &reached, to);
      }
    }
  }
}

void thread_jumps(struct function *function) {
  bool *passes_on = arena_new_array(function->arena, bool, function->blocks.count);
  for (size_t i = 0; i < function->blocks.count; i++)
    passes_on[i] = only_passes_on(function, &function->blocks.items[i]);
  vector_each (edge, &function->edges)
    if (!function->blocks.items[edge->from].action && !edge->is_exclusive)
      thread_edge(function, passes_on, edge);
}
