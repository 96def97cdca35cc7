// Cuts blocks, so that a pass can replace one instruction by blocks of its own.
#include "worker/ir/function.h"

static void add_edge_to_block(struct function *function, uint32_t from, enum edge_kind kind,
                              uint32_t to, uint64_t count) {
  vector_push(function->arena, &function->edges,
              {.address = function->blocks.items[to].address,
               .count = count,
               .from = from,
               .to = to,
               .kind = kind});
  function->blocks.items[from].edge_count++;
}

// Gives a new block the instructions from `first` on, and all the edges. The old one's are to be
// added next.
static uint32_t move_to_new_block(struct function *function, uint32_t index, uint32_t first) {
  struct block tail = function->blocks.items[index];
  uint32_t added = (uint32_t)function->blocks.count;
  tail.size -= first - tail.first;
  tail.first = first;
  tail.address = function->instructions.items[first].address;
  tail.is_entry = tail.is_called = false;
  for (uint32_t i = 0; i < tail.edge_count; i++)
    edges_of(function, &tail)[i].from = added;
  vector_push(function->arena, &function->blocks, tail);
  function->blocks.items[index].size -= tail.size;
  function->blocks.items[index].dispatch = NO_INDEX;
  function->blocks.items[index].first_edge = (uint32_t)function->edges.count;
  function->blocks.items[index].edge_count = 0;
  return added;
}

uint32_t split_block(struct function *function, uint32_t index, uint32_t first) {
  if (first == function->blocks.items[index].first)
    return index;
  uint32_t added = move_to_new_block(function, index, first);
  add_edge_to_block(function, index, EDGE_FALL, added, function->blocks.items[index].count);
  return added;
}

uint32_t isolate_instruction(struct function *function, uint32_t index, uint32_t instruction) {
  index = split_block(function, index, instruction);
  if (function->blocks.items[index].size > 1)
    split_block(function, index, instruction + 1);
  return index;
}

uint32_t add_guess(struct function *function, uint32_t index, enum block_action action,
                   uint64_t guess, uint64_t hits) {
  uint32_t miss = move_to_new_block(function, index, function->blocks.items[index].first);
  struct block *block = &function->blocks.items[index];
  block->action = action;
  block->guess = guess;
  uint64_t misses = function->blocks.items[miss].count = block->count - min_u64(block->count, hits);
  add_edge_to_block(function, index, EDGE_FALL, miss, hits);
  add_edge_to_block(function, index, EDGE_MISS, miss, misses);
  return block->first_edge;
}
