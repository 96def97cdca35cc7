// What the profile says of a function before and after, for ordering functions and for the report.
#include "worker/emit/emission.h"

#include "worker/counts/pointer_calls.h"
#include "worker/emit/emit.h"
#include "worker/ir/stubs.h"

static void add(uint64_t *total, uint64_t amount) {
  *total = add_saturating(*total, amount);
}

static bool has_labels(const struct function *function) {
  vector_each (entry, &function->entries)
    if (entry->ways & ENTERED_BY_LABEL)
      return true;
  return false;
}

// An indirect jump with the frame gone is a tail call.
static bool may_stay_inside(const struct function *function, const struct instruction *jump) {
  return function->fde && !has_initial_frame(function, jump->address);
}

void measure_original(struct function *function) {
  struct fragment_figures *figures = &function->fragment.figures;
  bool labels = has_labels(function);
  figures->entries = function->entries.items[0].count;
  vector_each (block, &function->blocks) {
    const struct instruction *last = last_instruction(function, block);
    add(&figures->instructions, multiply_saturating(block->count, block->size));
    figures->executed_bytes += block->count ? block_bytes(function, block) : 0;
    if (last->kind != KIND_INDIRECT_JUMP)
      continue;
    bool cloned = block->dispatch != NO_INDEX || labels;
    add(&figures->indirect_jumps, cloned || may_stay_inside(function, last) ? block->count : 0);
    add(&figures->cloned_jumps, cloned ? block->count : 0);
  }
  vector_each (edge, &function->edges)
    add(&figures->taken_branches_before,
        edge->kind == EDGE_TAKEN || edge->kind == EDGE_TABLE ? edge->count : 0);
}

static void note_call(struct function *function, struct call_weight call) {
  uint64_t definition = call.count ? own_function_behind(function, call.target) : 0;
  call.target = definition ? definition : call.target;
  if (call.count && call.target != function->address)
    vector_push(function->arena, &function->fragment.calls, call);
}

static void measure_block(struct function *function, const struct block *block, uint32_t next,
                          uint64_t offset) {
  // A block without counts that is not known to be cold may well run, and so may its callees.
  uint64_t count = block->count ? block->count : !block->is_cold;
  for (uint32_t i = block->first; i < block->first + block->size; i++) {
    const struct instruction *call = &function->instructions.items[i];
    uint64_t place = offset + (call->address - block->address);
    if (call->kind == KIND_CALL) {
      note_call(function, (struct call_weight){call->target, count, place});
    } else if ((call->kind == KIND_INDIRECT_CALL || call->kind == KIND_INDIRECT_JUMP) &&
               !call->body && block->dispatch == NO_INDEX && !block->is_missed) {
      struct guess guess = usual_target(function, call->address);
      if (guess.target)
        note_call(function, (struct call_weight){guess.target, min_u64(guess.hits, count), place});
    }
  }
  if (block->action == ACTION_PASS_ON && block->guess)
    note_call(function, (struct call_weight){block->guess, block->count, offset});
  // A callee's branches are in its own figures.
  bool is_own = !function->instructions.items[block->first].body;
  for (uint32_t i = 0; i < block->edge_count; i++) {
    const struct edge *edge = &edges_of(function, block)[i];
    if (edge->kind == EDGE_EXIT || edge->is_unlikely)
      continue;
    if (edge->to == NO_INDEX)
      note_call(function,
                (struct call_weight){edge->address, block->edge_count == 1 ? count : edge->count,
                                     offset + block_bytes(function, block)});
    if (is_own && (edge->to == NO_INDEX || edge->to != next || edge->kind == EDGE_TABLE))
      add(&function->fragment.figures.taken_branches_after, edge->count);
  }
}

void measure_copy(struct function *function, const uint32_t *offsets) {
  for (size_t i = 0; i < function->order.count; i++) {
    uint32_t index = function->order.items[i];
    const struct block *block = &function->blocks.items[index];
    uint32_t next = block_after(function, i);
    measure_block(function, block, next, block->piece == PIECE_HOT ? offsets[index] : 0);
  }
}
