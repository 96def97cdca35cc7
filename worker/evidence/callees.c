// What can be told of a callee by reading it once.
#include "worker/evidence/walk.h"

#include "worker/ir/target.h"

enum {
  // In bytes.
  LONGEST_DEAD_END = 2048, // A longer function is taken to return, and to write what it may.
  DEEPEST_WRITER = 2,
  WRITER_BUDGET = 1000, // In instructions.
};

register_set scratch_registers(const struct input *input) {
  return (input->target->call_clobbered & MACHINE_REGISTERS) | STEP_TEMPORARIES | ALL_STEP_VECTORS;
}

static bool leaves(const struct instruction *instruction, const struct region *region) {
  return instruction->kind == KIND_RETURN || instruction->kind == KIND_INDIRECT_JUMP ||
         (is_direct_branch(instruction) && instruction->target - region->address >= region->size);
}

static bool may_return(const struct input *input, const struct region *region) {
  if (!region->size || region->size > LONGEST_DEAD_END)
    return true;
  struct instruction instruction;
  for (uint64_t at = region->address; at < region->address + region->size;
       at = end_of(&instruction)) {
    input_decode(input, at, &instruction);
    if (leaves(&instruction, region))
      return true;
  }
  return !input_region_around(input, region->address); // Unlisted code may have been cut short.
}

// An outliner makes a function of any few instructions that recur, with or without a last call.
// Returns the kind of the first that passes control, if that comes soon.
static enum instruction_kind fragment_ending(const struct input *input, uint64_t function,
                                             unsigned jumps) {
  struct instruction instruction = {.address = function};
  do
    input_decode(input, end_of(&instruction), &instruction);
  while (instruction.kind < KIND_CALL && end_of(&instruction) - function < LONGEST_FRAGMENT);
  if (instruction.kind != KIND_JUMP || !jumps)
    return instruction.kind;
  return fragment_ending(input, instruction.target, jumps - 1) == KIND_RETURN ? KIND_RETURN
                                                                              : KIND_JUMP;
}

// A compiler that knows a callee keeps values in the scratch registers which that spares.
static register_set find_written(struct input *input, uint64_t function, unsigned depth,
                                 unsigned *budget) {
  const register_set all = scratch_registers(input);
  const struct region region = function_around(input, function, LONGEST_DEAD_END);
  if (!region.size || region.size > LONGEST_DEAD_END || depth > DEEPEST_WRITER)
    return all;
  register_set written = STEP_TEMPORARIES;
  struct instruction instruction;
  for (uint64_t at = region.address; at < region.address + region.size && written != all;
       at = end_of(&instruction)) {
    if (!*budget)
      return all;
    --*budget;
    struct bytes code = input_decode(input, at, &instruction);
    struct steps steps;
    input_list_plain_steps(input, code.data, &instruction, &steps);
    written |= steps.spoiled;
    for (const struct step *step = steps.items; step < steps.items + steps.count; step++)
      written |= step->kind == STEP_STORE ? 0 : REGISTER_BIT(step->result);
    if (instruction.kind == KIND_INDIRECT_CALL)
      written = all;
    else if (instruction.kind == KIND_INDIRECT_JUMP) // It may be a switch, or a tail call.
      written |= input->target->steps->results;
    else if (is_direct_transfer(&instruction) && instruction.target - region.address >= region.size)
      written |= find_written(input, instruction.target, depth + 1, budget);
    written &= all;
  }
  return written;
}

const struct callee *callee_at(struct flow *flow, uint64_t function) {
  struct callee *known = &flow->callees[memo_slot(function)];
  if (known->function == function)
    return known;
  const struct region region = function_around(flow->input, function, LONGEST_DEAD_END);
  enum instruction_kind ending =
      region.size ? fragment_ending(flow->input, function, 2) : KIND_INVALID;
  *known = (struct callee){.function = function,
                           .may_return = may_return(flow->input, &region),
                           .is_fragment = ending == KIND_RETURN || ending == KIND_JUMP,
                           .is_straight = ending == KIND_RETURN};
  return known;
}

register_set written_by(struct flow *flow, uint64_t function) {
  callee_at(flow, function);
  struct callee *known = &flow->callees[memo_slot(function)];
  if (!known->written)
    known->written = find_written(flow->input, function, 0, &(unsigned){WRITER_BUDGET});
  return known->written;
}

register_set outputs_of(struct flow *flow, uint64_t function) {
  return callee_at(flow, function)->is_straight ? MACHINE_REGISTERS | ALL_STEP_VECTORS
                                                : flow->input->target->steps->results;
}
