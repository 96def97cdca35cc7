// Hand-written code may run short of registers, and point the stack pointer at its data for a
// while. What lies below it then is not free, so inserted code must save nothing there.
#include "worker/ir/function.h"

#include "common/elf/machine.h"
#include "worker/ir/target.h"

static bool sets_stack_pointer_anew(const struct function *function,
                                    const struct instruction *instruction) {
  const struct step_hooks *hooks = function->target->steps;
  struct steps steps;
  steps.count = 0;
  steps.spoiled = 0;
  hooks->list(function->input, code_of(function, instruction), instruction, &steps);
  for (const struct step *step = steps.items; step < steps.items + steps.count; step++)
    if (step->result == hooks->stack_pointer && step->kind != STEP_STORE &&
        (step->kind == STEP_LOAD ||
         (step->base != hooks->stack_pointer && step->base != hooks->frame_pointer)))
      return true;
  struct effects effects =
      input_effects(function->input,
                    (struct bytes){code_of(function, instruction), instruction->size}, instruction);
  register_set stack = REGISTER_BIT(hooks->stack_pointer);
  return effects.writes & stack && !(effects.reads & (stack | REGISTER_BIT(hooks->frame_pointer)));
}

static bool has_frame_pointer_at(const struct function *function, uint64_t address) {
  if (!function->fde)
    return false;
  const struct unwind_state *state = unwind_state_at(&function->unwind, address);
  return !state->cfa_expression.size &&
         state->cfa_register == machine_for(function->target->machine)->frame_pointer;
}

// Compilers set it too, around arrays of variable size. Those functions keep a frame pointer, and
// if they make calls, it does lead to a stack.
static bool find_loan(const struct function *function) {
  bool is_set = false;
  bool calls = false;
  vector_each (instruction, &function->instructions) {
    if (instruction->body)
      break;
    calls |= is_call(instruction);
    if (instruction->kind != KIND_PLAIN || !sets_stack_pointer_anew(function, instruction))
      continue;
    if (!has_frame_pointer_at(function, instruction->address))
      return true;
    is_set = true;
  }
  return is_set && !calls;
}

bool may_lend_stack_pointer(struct function *function) {
  if (!function->as_built.knows_stack_loan)
    function->as_built.has_stack_loan = find_loan(function);
  function->as_built.knows_stack_loan = true;
  return function->as_built.has_stack_loan;
}
