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
    struct instruction instruction;
    struct bytes code = input_decode(search->input, address, &instruction);
    if (instruction.kind == KIND_RETURN)
      return found | changed;
    struct effects effects = input_effects(search->input, code, &instruction);
    if (effects.writes != ALL_REGISTERS)
      changed |= effects.writes & untouched;
    untouched &= ~(effects.reads | effects.writes);
    if (instruction.kind == KIND_BRANCH && instruction.target > address)
      found |= changed_at_returns(search, instruction.target, untouched, changed);
    else if (instruction.kind > KIND_JUMP)
      break;
    address = instruction.kind == KIND_JUMP ? instruction.target : end_of(&instruction);
  }
  return found;
}

static register_set changed_on_short_paths(struct input *input, uint64_t callee) {
  struct known_registers *known = &input->known_callees[memo_slot(callee)];
  if (known->address != callee)
    *known =
        (struct known_registers){callee, changed_at_returns(&(struct search){input, 0}, callee,
                                                            ~input->target->call_clobbered, 0)};
  return known->registers;
}

static bool saves_on_stack(struct input *input, struct bytes code,
                           const struct instruction *instruction, unsigned number) {
  struct steps steps;
  input_list_steps(input, code.data, instruction, &steps);
  for (const struct step *step = steps.items; step < steps.items + steps.count; step++)
    if (step->kind == STEP_STORE && step->result == number &&
        is_stack_access(input->target->steps, step))
      return true;
  return false;
}

// What is not known of an instruction is given as a read and a write of the stack pointer too.
static bool surely_writes(const struct input *input, struct effects effects, unsigned number) {
  register_set stack = REGISTER_BIT(input->target->steps->stack_pointer);
  return effects.writes & REGISTER_BIT(number) &&
         !(effects.writes & stack && effects.reads == effects.writes);
}

// Whether the function writes the register, saves it nowhere, and has a way out. Unless it saves
// it, the functions to which it may pass control are added to `callees`.
static bool changes_itself(struct input *input, uint32_t index, unsigned number,
                           struct arena *arena, index_vector *callees) {
  const struct region *region = &input->regions.items[index];
  size_t before = callees->count;
  bool writes = false;
  bool leaves = false;
  struct instruction instruction;
  for (uint64_t at = region->address; at < region->address + region->size;
       at = end_of(&instruction)) {
    struct bytes code = input_decode(input, at, &instruction);
    if (instruction.kind == KIND_PLAIN) {
      struct effects effects = input_effects(input, code, &instruction);
      if (effects.reads & REGISTER_BIT(number) &&
          saves_on_stack(input, code, &instruction, number)) {
        callees->count = before;
        return false;
      }
      writes |= surely_writes(input, effects, number);
    } else if (!is_direct_branch(&instruction) ||
               instruction.target - region->address >= region->size) {
      uint32_t callee = input_region_at(input, input_destination_of(input, &instruction));
      if (callee != NO_INDEX)
        vector_push(arena, callees, callee);
      leaves |= instruction.kind >= KIND_BRANCH && instruction.kind <= KIND_RETURN;
    }
  }
  callees->count = leaves ? callees->count : before;
  return writes && leaves;
}

// Reads whole functions, as far down as the register stays unsaved. Large ones save all early on.
// If nothing changes it, that holds for each function that was read, whoever asks later.
static bool is_changed_anywhere(struct input *input, uint32_t root, unsigned number,
                                struct arena *arena) {
  if (!input->register_fates)
    input->register_fates =
        arena_new_array(&input->arena, struct register_fates, input->regions.count);
  struct register_fates *fates = input->register_fates;
  const register_set bit = REGISTER_BIT(number);
  if ((fates[root].kept | fates[root].changed) & bit)
    return fates[root].changed & bit;
  index_vector pending = {0};
  index_vector read = {0};
  vector_push(arena, &pending, root);
  while (pending.count) {
    uint32_t index = pending.items[--pending.count];
    if (fates[index].kept & bit)
      continue;
    fates[index].kept |= bit;
    vector_push(arena, &read, index);
    if (fates[index].changed & bit || changes_itself(input, index, number, arena, &pending)) {
      vector_each (doubted, &read)
        fates[*doubted].kept &= ~bit;
      fates[index].changed |= bit;
      fates[root].changed |= bit;
      return true;
    }
  }
  return false;
}

bool callee_may_change(const struct function *function, const struct instruction *call,
                       unsigned number) {
  struct input *input = function->input;
  if (input->target->call_clobbered & REGISTER_BIT(number))
    return true;
  uint64_t callee = input_destination_of(input, call);
  uint32_t region = input_region_at(input, callee);
  // Without an unwind record or a symbol, code is hand-written, and has no known end.
  if (region == NO_INDEX)
    return input_code_at(input, callee) && !input_is_in_plt(input, callee);
  return changed_on_short_paths(input, callee) & REGISTER_BIT(number) ||
         is_changed_anywhere(input, region, number, function->arena);
}
