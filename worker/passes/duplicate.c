// Tail duplication. Only one predecessor can fall into a block; a hot one that has to jump instead
// gets its own copy of the few instructions up to the next jump or return. In an interpreter that
// gives each operation its own dispatch, which also predicts better.
//
// Every path through the duplicates is a path of the original graph, so what was proven holds.
#include "worker/passes/passes.h"

enum {
  LONGEST_TAIL = 64,
  LEAST_JUMPS_PER_BYTE = 1000,
  BRANCH_ALLOWANCE = 4, // A duplicate's branches have further to go.
};

struct duplication {
  struct function *function;
  uint32_t *next; // For each block of the layout, the one after it in the same piece.
  index_vector order;
};

static struct edge *edge_to(const struct function *function, const struct block *block,
                            uint32_t to) {
  for (uint32_t i = 0; to != NO_INDEX && block->dispatch == NO_INDEX && i < block->edge_count; i++)
    if (edges_of(function, block)[i].to == to)
      return &edges_of(function, block)[i];
  return NULL;
}

static bool may_duplicate(const struct function *function, const struct block *block) {
  if (block->action || block->piece != PIECE_HOT || block->alignment)
    return false;
  for (uint32_t i = block->first; i < block->first + block->size; i++) {
    const struct instruction *instruction = &function->instructions.items[i];
    if (instruction->flags || (instruction->kind == KIND_NOP && !is_dropped_nop(function, i)))
      return false;
  }
  return block->dispatch != NO_INDEX || !edges_of(function, block)->is_exclusive;
}

// How many blocks of the layout, from the jump's target on, are worth duplicating after `source`:
// up to one that does not fall through anyway, or that can fall into what follows `source`.
static unsigned measure_tail(const struct duplication *work, uint32_t source,
                             const struct edge *jump) {
  const struct function *function = work->function;
  uint64_t budget = min_u64(LONGEST_TAIL, jump->count / LEAST_JUMPS_PER_BYTE);
  uint64_t bytes = 0;
  unsigned blocks = 0;
  for (uint32_t index = jump->to; index != source; index = work->next[index]) {
    const struct block *block = &function->blocks.items[index];
    bytes += block_bytes(function, block) + (block->edge_count == 2 ? BRANCH_ALLOWANCE : 0);
    if (bytes > budget || !may_duplicate(function, block))
      break;
    blocks++;
    const struct edge *onward = edge_to(function, block, work->next[index]);
    const struct edge *back = edge_to(function, block, work->next[source]);
    if (!onward || (back && back->count >= onward->count))
      return blocks;
  }
  return 0;
}

// Moves the share of the counts that arrives by `arrival` to a new block, and aims that edge at it.
static uint32_t duplicate_block(struct function *function, uint32_t arrival) {
  uint32_t original = function->edges.items[arrival].to;
  uint32_t added = (uint32_t)function->blocks.count;
  struct block block = function->blocks.items[original];
  uint64_t count = min_u64(function->edges.items[arrival].count, block.count);
  double share = block.count ? (double)count / (double)block.count : 0;
  for (uint32_t i = 0; i < block.edge_count; i++) {
    struct edge edge = function->edges.items[block.first_edge + i];
    edge.from = added;
    edge.count = min_u64(edge.count, (uint64_t)((double)(edge.count >> 1) * share) << 1);
    function->edges.items[block.first_edge + i].count -= edge.count;
    vector_push(function->arena, &function->edges, edge);
  }
  function->blocks.items[original].count -= count;
  block.first_edge = (uint32_t)function->edges.count - block.edge_count;
  block.count = count;
  block.is_entry = block.is_called = false;
  vector_push(function->arena, &function->blocks, block);
  function->edges.items[arrival].to = added;
  return added;
}

static void duplicate_after(struct duplication *work, uint32_t source, size_t laid_out) {
  struct function *function = work->function;
  const struct block *block = &function->blocks.items[source];
  const struct edge *jump = edges_of(function, block);
  if (block->edge_count != 1 || block->dispatch != NO_INDEX || block->piece != PIECE_HOT ||
      jump->to >= laid_out || jump->to == work->next[source] || jump->is_exclusive)
    return;
  uint32_t original = jump->to;
  for (unsigned left = measure_tail(work, source, jump); left; left--) {
    uint32_t added = duplicate_block(function, (uint32_t)(jump - function->edges.items));
    vector_push(function->arena, &work->order, added);
    original = work->next[original];
    jump = edge_to(function, &function->blocks.items[added], original);
    if (!jump)
      break;
  }
}

void duplicate_tails(struct function *function) {
  size_t laid_out = function->blocks.count;
  struct duplication work = {function, arena_new_array(function->arena, uint32_t, laid_out), {0}};
  for (size_t i = 0; i < function->order.count; i++)
    work.next[function->order.items[i]] = block_after(function, i);
  vector_each (index, &function->order) {
    vector_push(function->arena, &work.order, *index);
    duplicate_after(&work, *index, laid_out);
  }
  function->order = work.order;
}
