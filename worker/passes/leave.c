// Cold code need not be copied at all: the original has it. But control that goes there stays in
// old text until the function returns, so this is done only where little hot code can follow.
// Error paths, cleanups and early exits are like that, and make up much of all cold code.
#include "worker/passes/passes.h"

#include "worker/counts/counts.h"

enum {
  MOST_HOT_BYTES = 512,
};

// The most hot bytes on any path from each block on, or more than MOST_HOT_BYTES if that is more.
static uint32_t *find_hot_tails(struct function *function) {
  size_t count = function->blocks.count;
  uint32_t *tails = arena_new_array(function->arena, uint32_t, count);
  uint32_t *own = arena_new_array(function->arena, uint32_t, count);
  bool *queued = arena_new_array(function->arena, bool, count);
  index_vector queue = {0};
  vector_reserve(function->arena, &queue, count);
  for (uint32_t i = 0; i < count; i++) {
    const struct block *block = &function->blocks.items[i];
    // Among labels, an indirect jump may go on to anywhere.
    bool goes_on = block->size && block->dispatch == NO_INDEX && function->entries.count > 1 &&
                   last_instruction(function, block)->kind == KIND_INDIRECT_JUMP;
    own[i] =
        block->is_cold ? 0 : (uint32_t)min_u64(block_bytes(function, block), MOST_HOT_BYTES + 1);
    tails[i] = goes_on ? MOST_HOT_BYTES + 1 : own[i];
    queued[i] = tails[i];
    if (queued[i])
      vector_push(function->arena, &queue, i);
  }
  index_incoming_edges(function);
  while (queue.count) {
    uint32_t block = queue.items[--queue.count];
    queued[block] = false;
    for (uint32_t i = function->incoming.first[block]; i < function->incoming.first[block + 1];
         i++) {
      uint32_t from = function->edges.items[function->incoming.edges[i]].from;
      uint32_t tail = (uint32_t)min_u64(own[from] + tails[block], MOST_HOT_BYTES + 1);
      if (tail <= tails[from])
        continue;
      tails[from] = tail;
      if (!queued[from])
        queue.items[queue.count++] = from;
      queued[from] = true;
    }
  }
  return tails;
}

// A block without samples may well run, and would then strand the rest of the call in old text.
void leave_cold_code(struct function *function) {
  if (!has_exact_counts(function) || !has_hot_block(function))
    return;
  if (has_far_copy(function))
    return;
  const uint32_t *tails = find_hot_tails(function);
  vector_each (edge, &function->edges) {
    const struct block *to = edge->to == NO_INDEX ? NULL : &function->blocks.items[edge->to];
    if (to && to->is_cold && !to->is_entry && !to->action && !edge->is_exclusive &&
        edge->kind != EDGE_MISS && tails[edge->to] <= MOST_HOT_BYTES)
      edge->to = NO_INDEX;
  }
}
