// A library calls its own exports through the PLT, so that they can be interposed. The slot holds
// the old address, which makes each call an indirect one, and then a jump from old text. Instead,
// such calls go straight to a gate before the callee's copy. It falls into the copy if the slot
// still leads to this function, and else goes on to the stub.
#include "worker/passes/passes.h"

#include "worker/ir/dataflow.h"
#include "worker/ir/target.h"

static bool may_have_gates(const struct function *function) {
  const struct target *target = function->target;
  return target->calls && switch_on(function->recipe, SWITCH_REDIRECT_POINTERS) &&
         !function->task->passes_scratch &&
         !(target->has_far_copy && target->has_far_copy(function));
}

bool may_lead_to_gate(const struct function *function, uint64_t stub) {
  uint64_t callee = may_have_gates(function) ? own_function_behind(function, stub) : 0;
  return callee && stub_of_own_function(function, callee) == stub;
}

void add_gate(struct function *function) {
  const struct function_entry *start = function->entries.items;
  const struct block *first = &function->blocks.items[start->block];
  if (may_have_gates(function) && !first->is_cold && function->order.items[0] == start->block &&
      start->ways & ENTERED_BY_CALL && !may_read_flags_at(function, function->address) &&
      may_move_stack_at(function, function->address))
    function->gated_stub = stub_of_own_function(function, function->address);
}

void export_gate(const struct function *function, struct fragment *fragment) {
  if (!function->gated_stub)
    return;
  vector_push(function->arena, &fragment->entries,
              {.address = function->gated_stub, .piece = PIECE_HOT});
  vector_sort(&fragment->entries);
}
