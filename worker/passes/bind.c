// A library calls its own exported functions through the PLT, so that another image can interpose
// them. Where the user says that none does, the copies call them directly, as after linking with
// -Bsymbolic-functions. Addresses that are taken still come from the GOT, and keep their identity.
#include "worker/passes/passes.h"

#include "worker/ir/target.h"

enum {
  STUB_ALIGNMENT = 8,
};

uint64_t own_function_behind(const struct function *function, uint64_t address) {
  const struct binding *binding = input_binding_behind(function->input, address);
  return binding ? binding->definition : 0;
}

static void find_own_stubs(const struct function *function) {
  struct input *input = function->input;
  vector_each (range, &input->code) {
    for (uint64_t stub = range->start; range->is_plt && stub < range->end; stub += STUB_ALIGNMENT) {
      uint64_t definition = own_function_behind(function, stub);
      if (definition)
        vector_push(&input->arena, &input->own_stubs, {definition, stub});
    }
  }
  vector_sort(&input->own_stubs);
  input->has_own_stubs = true;
}

uint64_t stub_of_own_function(const struct function *function, uint64_t address) {
  const struct input *input = function->input;
  if (!input->has_own_stubs)
    find_own_stubs(function);
  size_t index = vector_lower_bound(&input->own_stubs, address);
  return index < input->own_stubs.count && input->own_stubs.items[index].definition == address
             ? input->own_stubs.items[index].address
             : 0;
}

static uint64_t bound_target(const struct function *function, uint64_t target) {
  const struct binding *binding = input_binding_behind(function->input, target);
  return binding && binding->is_firm ? binding->definition : target;
}

void bind_calls(struct function *function) {
  if (!switch_on(function->recipe, SWITCH_BIND_LOCALLY))
    return;
  vector_each (instruction, &function->instructions)
    if (instruction->kind == KIND_CALL || instruction->kind == KIND_JUMP)
      instruction->target = bound_target(function, instruction->target);
  vector_each (edge, &function->edges)
    if (edge->kind == EDGE_TAKEN && edge->to == NO_INDEX)
      edge->address = bound_target(function, edge->address);
}
