// A library calls its own exports through the PLT, so that they can be interposed. The slot holds
// the old address, which makes each call an indirect one, and then a jump from old text. Instead,
// such calls go straight to a gate before the callee's copy. It falls into the copy if the slot
// still leads to this function, and else goes on to the stub.
#include "worker/passes/passes.h"

#include "worker/ir/dataflow.h"
#include "worker/ir/stubs.h"

void add_gate(struct function *function) {
  const struct function_entry *start = function->entries.items;
  const struct block *first = &function->blocks.items[start->block];
  uint64_t stub = stub_for_gate(function, function->address);
  if (stub && !first->is_cold && function->order.items[0] == start->block &&
      start->ways & ENTERED_BY_CALL && !may_read_flags_at(function, function->address) &&
      may_move_stack_at(function, function->address))
    function->gated_stub = stub;
}
