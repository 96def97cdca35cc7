// A veneer overwrites a register on the way to a function. A split-off part starts a region and is
// jumped to just as a function is, but that register may live on in it, or in what it leads to.
#include "worker/ir/dataflow.h"

#include "worker/ir/target.h"

enum {
  MOST_TARGETS = 256,
  BUDGET = 8192, // In instructions.
};

struct search {
  struct input *input;
  uint64_t targets[MOST_TARGETS];
  unsigned count;
  unsigned budget;
};

// False if there is no room.
static bool follow_later(struct search *search, uint64_t address) {
  return add_start(search->targets, &search->count, MOST_TARGETS, address);
}

static struct effects step(struct search *search, uint64_t address,
                           struct instruction *instruction) {
  struct effects effects = {0};
  struct bytes code = input_decode(search->input, address, instruction);
  if (!is_call(instruction) && instruction->kind != KIND_RETURN &&
      instruction->kind != KIND_INVALID)
    input_find_effects(search->input, code, instruction, &effects);
  search->budget--;
  return effects;
}

static bool reads_scratch(const struct search *search, const struct effects *effects) {
  return surely_reads(effects) & search->input->target->veneer_scratch;
}

// A switch may lead anywhere in its region.
static bool may_be_read_around(struct search *search, uint64_t jump) {
  const struct region *region = input_region_around(search->input, jump);
  struct instruction instruction;
  for (uint64_t at = region ? region->address : 0; region && at < region->address + region->size;
       at = end_of(&instruction)) {
    if (!search->budget)
      return true;
    struct effects effects = step(search, at, &instruction);
    if (reads_scratch(search, &effects))
      return true;
  }
  return false;
}

static bool forms_label(const struct input *input, const struct instruction *instruction) {
  return instruction->use == USE_ADDRESS && input_code_at(input, instruction->target) &&
         !input_starts_region(input, instruction->target);
}

static bool may_be_read_from(struct search *search, uint64_t address) {
  struct instruction instruction;
  for (; search->budget; address = end_of(&instruction)) {
    struct effects effects = step(search, address, &instruction);
    bool leads_on = is_direct_branch(&instruction) || forms_label(search->input, &instruction);
    if (reads_scratch(search, &effects) || (leads_on && !follow_later(search, instruction.target)))
      return true;
    if (instruction.kind == KIND_INDIRECT_JUMP)
      return may_be_read_around(search, address);
    if (effects.kills & search->input->target->veneer_scratch || is_call(&instruction) ||
        (ends_block(&instruction) && instruction.kind != KIND_BRANCH))
      return false;
  }
  return true;
}

bool may_read_veneer_scratch(struct input *input, uint64_t address) {
  struct search search = {input, {address}, 1, BUDGET};
  for (unsigned i = 0; i < search.count; i++)
    if (may_be_read_from(&search, search.targets[i]))
      return true;
  return false;
}
