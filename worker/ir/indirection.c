// Where code leads that only passes control on: the stubs of a PLT, and the thunks that hardened
// code calls in place of a register. Each linker and each kind of hardening spells them its own
// way, so they are read by what they do.
#include "worker/ir/target.h"

enum {
  LONGEST_STUB_HEAD = 4,         // In instructions, up to the load of the slot.
  LONGEST_SPECULATION_TRAP = 32, // In bytes.
};

// Decodes the instruction at `address`. One that passes control directly has no steps.
static struct steps steps_at(struct input *input, uint64_t address,
                             struct instruction *instruction) {
  struct bytes code = input_decode(input, address, instruction);
  struct steps steps = {0};
  if (instruction->kind == KIND_PLAIN || instruction->kind == KIND_INDIRECT_JUMP)
    input_list_steps(input, code.data, instruction, &steps);
  return steps;
}

// Before it loads the slot, a stub may set a register for the resolver. Afterwards it may
// authenticate what it has loaded, or go there by a retpoline.
static uint64_t first_slot_loaded(struct input *input, uint64_t address) {
  struct step page = {.result = STEP_NOTHING};
  struct instruction instruction;
  for (unsigned i = 0; i < LONGEST_STUB_HEAD; i++, address = end_of(&instruction)) {
    struct steps steps = steps_at(input, address, &instruction);
    for (const struct step *step = steps.items; step < steps.items + steps.count; step++) {
      if (step->kind == STEP_PAGE)
        page = *step;
      else if (step->kind == STEP_LOAD && step->is_relative)
        return (uint64_t)step->offset;
      else if (step->kind == STEP_LOAD && page.kind == STEP_PAGE && step->base == page.result)
        return (uint64_t)(page.offset + step->offset);
    }
    if (instruction.kind > KIND_NOP)
      break;
  }
  return 0;
}

uint64_t input_slot_behind(struct input *input, uint64_t address) {
  if (!input_is_in_plt(input, address))
    return 0;
  uint64_t slot = input->target->slot_of_plain_stub(input, address);
  return slot ? slot : first_slot_loaded(input, address);
}

// A retpoline starts by calling past a trap for speculation.
static bool starts_retpoline(const struct instruction *first) {
  return first->kind == KIND_CALL && first->target - first->address <= LONGEST_SPECULATION_TRAP;
}

bool input_is_jump_thunk(const struct input *input, uint64_t address) {
  struct instruction first;
  input_decode(input, address, &first);
  return starts_retpoline(&first) || (first.kind == KIND_INDIRECT_JUMP && !first.displacement);
}

// A retpoline stores the register over its own return address. Against straight-line speculation,
// a thunk moves it to another register and jumps there. Against load value injection, it jumps
// after a fence.
unsigned input_register_behind(struct input *input, uint64_t address) {
  struct instruction first, second;
  input_decode(input, address, &first);
  bool is_retpoline = starts_retpoline(&first);
  if (is_retpoline)
    input_decode(input, first.target, &first);
  if (first.kind != KIND_PLAIN)
    return STEP_NOTHING;
  input_decode(input, end_of(&first), &second);
  if (second.kind != (is_retpoline ? KIND_RETURN : KIND_INDIRECT_JUMP))
    return STEP_NOTHING;
  struct steps move = steps_at(input, first.address, &first);
  struct steps jump = steps_at(input, second.address, &second);
  const struct step *step = move.items;
  if (!move.count && !(move.spoiled & MACHINE_REGISTERS) && jump.count == 1 &&
      jump.items->kind == STEP_SUM)
    return jump.items->base;
  if (move.count != 1 || step->offset || step->index != STEP_NOTHING)
    return STEP_NOTHING;
  if (is_retpoline)
    return step->kind == STEP_STORE && step->base == input->target->steps->stack_pointer
               ? step->result
               : STEP_NOTHING;
  return step->kind == STEP_SUM && jump.count == 1 && jump.items->kind == STEP_SUM &&
                 jump.items->base == step->result
             ? step->base
             : STEP_NOTHING;
}

// It pops the return address, and jumps there after a fence.
static bool returns_by_jump(struct input *input, const struct instruction *first) {
  struct instruction pop;
  unsigned target = input_register_behind(input, end_of(first));
  struct steps steps =
      target == STEP_NOTHING ? (struct steps){0} : steps_at(input, first->address, &pop);
  return steps.count == 2 && steps.items->kind == STEP_LOAD && steps.items->result == target &&
         steps.items->base == input->target->steps->stack_pointer;
}

// It drops its own return address, and returns.
static bool returns_by_retpoline(struct input *input, const struct instruction *call) {
  struct instruction drop, next;
  struct steps steps = steps_at(input, call->target, &drop);
  input_decode(input, end_of(&drop), &next);
  const struct step *step = steps.items;
  return next.kind == KIND_RETURN && steps.count == 1 && step->kind == STEP_SUM &&
         step->result == input->target->steps->stack_pointer && step->base == step->result &&
         step->offset == sizeof(uint64_t);
}

// Pops take at most two bytes, which spares most instructions a closer look.
bool input_is_return_thunk(struct input *input, const struct instruction *first) {
  if (starts_retpoline(first))
    return returns_by_retpoline(input, first);
  return first->kind == KIND_PLAIN && first->size <= 2 && returns_by_jump(input, first);
}
