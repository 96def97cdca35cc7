// Hand-written code may run short of registers, and point the stack pointer at its data for a
// while. What lies below it then is not free, so inserted code must save nothing there.
#include "worker/ir/function.h"

#include "common/elf/machine.h"
#include "worker/ir/target.h"

enum {
  FRAME_WORDS = 512, // In a larger frame, several words share a mark.
};

// What holds an address on the stack. The code is read in order of address, which is rough, but
// compilers save the stack pointer before they restore it.
struct holders {
  register_set registers;
  bool words[FRAME_WORDS];
};

enum setting {
  SET_IN_PLACE, // If at all, from itself or the frame pointer.
  SET_FROM_COPY,
  SET_FROM_ELSEWHERE,
};

// Returns whether the step's result is an address on the stack.
static bool follow_step(struct holders *holders, const struct step *step) {
  bool is_on_stack = holders->registers & REGISTER_BIT(step->base);
  bool *word = &holders->words[(uint64_t)step->offset / sizeof(uint64_t) % FRAME_WORDS];
  if (step->kind == STEP_STORE && is_on_stack)
    *word = holders->registers & REGISTER_BIT(step->result);
  if (step->kind == STEP_STORE || step->result == STEP_NOTHING)
    return false;
  is_on_stack &= step->kind != STEP_LOAD || *word;
  holders->registers &= ~REGISTER_BIT(step->result);
  holders->registers |= is_on_stack ? REGISTER_BIT(step->result) : 0;
  return is_on_stack;
}

static enum setting follow_instruction(const struct function *function, struct holders *holders,
                                       const struct instruction *instruction) {
  const struct step_hooks *hooks = function->target->steps;
  struct bytes code = {code_of(function, instruction), instruction->size};
  struct steps steps;
  input_list_steps(function->input, code.data, instruction, &steps);
  register_set stack = REGISTER_BIT(hooks->stack_pointer);
  register_set frame = stack | REGISTER_BIT(hooks->frame_pointer);
  for (const struct step *step = steps.items; step < steps.items + steps.count; step++) {
    bool is_on_stack = follow_step(holders, step);
    if (step->result != hooks->stack_pointer || step->kind == STEP_STORE)
      continue;
    if (!is_on_stack)
      return SET_FROM_ELSEWHERE;
    return step->kind != STEP_LOAD && REGISTER_BIT(step->base) & frame ? SET_IN_PLACE
                                                                       : SET_FROM_COPY;
  }
  holders->registers &= ~steps.spoiled;
  // No step describes an exchange with a register or with memory. Unlike an instruction of which
  // little is known, it spares the flags.
  struct effects effects = input_effects(function->input, code, instruction);
  bool exchanges = !(effects.writes & REGISTER_BIT(FLAGS_REGISTER)) &&
                   (steps.count || effects.reads & effects.writes & ~frame);
  return effects.writes & stack && (exchanges || !(effects.reads & frame)) ? SET_FROM_ELSEWHERE
                                                                           : SET_IN_PLACE;
}

static bool has_frame_pointer_at(const struct function *function, uint64_t address) {
  if (!function->fde)
    return false;
  const struct unwind_state *state = unwind_state_at(&function->unwind, address);
  return !state->cfa_expression.size &&
         state->cfa_register == machine_for(function->target->machine)->frame_pointer;
}

// Compilers set it too, around arrays of variable size, but only from a copy of it. Those functions
// keep a frame pointer, and if they make calls, it does lead to a stack.
static bool find_loan(const struct function *function) {
  const struct step_hooks *hooks = function->target->steps;
  struct holders holders = {0};
  register_set before_epilogue = 0;
  bool is_set = false;
  bool calls = false;
  vector_each (instruction, &function->instructions) {
    if (instruction->body)
      break;
    calls |= is_call(instruction);
    if (is_call(instruction))
      holders.registers &= ~function->target->call_clobbered;
    if (instruction->kind == KIND_BRANCH)
      before_epilogue = holders.registers;
    else if (ends_block(instruction))
      holders.registers |= before_epilogue;
    if (instruction->kind != KIND_PLAIN)
      continue;
    bool has_frame = has_frame_pointer_at(function, instruction->address);
    holders.registers |=
        REGISTER_BIT(hooks->stack_pointer) | (has_frame ? REGISTER_BIT(hooks->frame_pointer) : 0);
    enum setting setting = follow_instruction(function, &holders, instruction);
    if (setting == SET_FROM_ELSEWHERE || (setting == SET_FROM_COPY && !has_frame))
      return true;
    is_set |= setting == SET_FROM_COPY;
  }
  return is_set && !calls;
}

bool may_lend_stack_pointer(struct function *function) {
  if (!function->as_built.knows_stack_loan)
    function->as_built.has_stack_loan = find_loan(function);
  function->as_built.knows_stack_loan = true;
  return function->as_built.has_stack_loan;
}
