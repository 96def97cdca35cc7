// A register that the convention has a callee keep may still be a result of hand-written code. Code
// that does keep one reads it first, to save it.
#include "worker/ir/dataflow.h"

#include "worker/ir/target.h"

enum {
  MOST_STEPS = 96,
};

struct search {
  struct input *input;
  unsigned steps;
};

// `untouched` and `changed` are as the path up to `address` left them. Only paths that are seen to
// return count, since compilers save nothing in a function that never does.
// NOLINTNEXTLINE(misc-no-recursion): the steps bound it.
static register_set changed_at_returns(struct search *search, uint64_t address,
                                       register_set untouched, register_set changed) {
  register_set found = 0;
  while (untouched | changed && search->steps++ < MOST_STEPS) {
    struct bytes code = input_code_from(search->input, address);
    if (!code.size)
      break;
    struct instruction instruction;
    search->input->target->decode(code, address, &instruction);
    if (instruction.kind == KIND_RETURN)
      return found | changed;
    struct effects effects = input_effects(search->input, code, &instruction);
    if (effects.writes != ALL_REGISTERS)
      changed |= effects.writes & untouched;
    untouched &= ~(effects.reads | effects.writes);
    if (instruction.kind == KIND_BRANCH && instruction.target > address)
      found |= changed_at_returns(search, instruction.target, untouched, changed);
    else if (instruction.kind > KIND_JUMP && !is_call(&instruction))
      break;
    address = instruction.kind == KIND_JUMP ? instruction.target : end_of(&instruction);
  }
  return found;
}

register_set written_by_callee(const struct function *function, const struct instruction *call) {
  register_set clobbered = function->target->call_clobbered;
  if (call->kind != KIND_CALL || !call->target)
    return clobbered;
  struct input *input = function->input;
  struct known_callee *known = &input->known_callees[memo_slot(call->target)];
  if (known->address != call->target) {
    const struct binding *binding = input_binding_behind(input, call->target);
    *known = (struct known_callee){call->target,
                                   changed_at_returns(&(struct search){input, 0},
                                                      binding ? binding->definition : call->target,
                                                      ~clobbered, 0)};
  }
  return clobbered | known->changed;
}
