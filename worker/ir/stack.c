// Hand-written code may run short of registers, and point the stack pointer at its data for a
// while. What lies below it then is not free, so inserted code must save nothing there. Compilers
// set it anew too, around arrays of variable size. The two are not told apart, since that costs
// such a function only a few counters.
#include "worker/ir/function.h"

#include "common/elf/machine.h"
#include "worker/ir/target.h"

// The registers that are known to lead to the stack.
static register_set anchors_at(const struct function *function, uint64_t address) {
  const struct step_hooks *hooks = function->target->steps;
  const struct unwind_state *state =
      function->fde ? unwind_state_at(&function->unwind, address) : NULL;
  bool has_frame = state && !state->cfa_expression.size &&
                   state->cfa_register == machine_for(function->target->machine)->frame_pointer;
  return REGISTER_BIT(hooks->stack_pointer) | (has_frame ? REGISTER_BIT(hooks->frame_pointer) : 0);
}

static bool sets_stack_pointer_anew(const struct function *function,
                                    const struct instruction *instruction) {
  const struct step_hooks *hooks = function->target->steps;
  struct bytes code = {code_of(function, instruction), instruction->size};
  struct effects effects = input_effects(function->input, code, instruction);
  if (!(effects.writes & REGISTER_BIT(hooks->stack_pointer)))
    return false;
  struct steps steps;
  input_list_steps(function->input, code.data, instruction, &steps);
  for (const struct step *step = steps.items; step < steps.items + steps.count; step++)
    if (step->result == hooks->stack_pointer && step->kind != STEP_STORE)
      return step->kind == STEP_LOAD ||
             !(anchors_at(function, instruction->address) & REGISTER_BIT(step->base));
  // No step describes an exchange with a register or with memory. Unlike an instruction of which
  // little is known, it spares the flags.
  register_set frame = REGISTER_BIT(hooks->stack_pointer) | REGISTER_BIT(hooks->frame_pointer);
  bool exchanges = !(effects.writes & REGISTER_BIT(FLAGS_REGISTER)) &&
                   (steps.count || effects.reads & effects.writes & ~frame);
  return exchanges || !(effects.reads & frame);
}

static bool find_loan(const struct function *function) {
  vector_each (instruction, &function->instructions)
    if (!instruction->body && instruction->kind == KIND_PLAIN &&
        sets_stack_pointer_anew(function, instruction))
      return true;
  return false;
}

bool may_lend_stack_pointer(struct function *function) {
  if (!function->as_built.knows_stack_loan)
    function->as_built.has_stack_loan = find_loan(function);
  function->as_built.knows_stack_loan = true;
  return function->as_built.has_stack_loan;
}
