// A library calls its own exported functions through the PLT, so that another image can interpose
// them. Where the user says that none does, the copies call them directly, as after linking with
// -Bsymbolic-functions. Addresses that are taken still come from the GOT, and keep their identity.
#include "worker/passes/passes.h"

static uint64_t bound_target(const struct function *function, uint64_t target) {
  const struct binding *binding = input_binding_behind(function->input, target);
  return binding && binding->is_firm ? binding->definition : target;
}

void bind_calls(struct function *function) {
  vector_each (instruction, &function->instructions)
    if (is_direct_transfer(instruction))
      instruction->target = bound_target(function, instruction->target);
  vector_each (edge, &function->edges)
    if (edge->kind == EDGE_TAKEN && edge->to == NO_INDEX)
      edge->address = bound_target(function, edge->address);
}
