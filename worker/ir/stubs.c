#include "worker/ir/stubs.h"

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

// The first of the stubs that lead to the definition at `address`, or zero.
static uint64_t stub_of_own_function(const struct function *function, uint64_t address) {
  const struct input *input = function->input;
  if (!input->has_own_stubs)
    find_own_stubs(function);
  const struct own_stub *stub = vector_find(&input->own_stubs, address);
  return stub ? stub->address : 0;
}

static bool may_have_gates(const struct function *function) {
  return switch_on(function->recipe, SWITCH_REDIRECT_POINTERS) && !function->task->passes_scratch &&
         !has_far_copy(function);
}

uint64_t stub_for_gate(const struct function *function, uint64_t definition) {
  return may_have_gates(function) ? stub_of_own_function(function, definition) : 0;
}

bool may_lead_to_gate(const struct function *function, uint64_t stub) {
  uint64_t callee = may_have_gates(function) ? own_function_behind(function, stub) : 0;
  return callee && stub_of_own_function(function, callee) == stub;
}
