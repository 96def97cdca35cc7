// No compiler passes the flags, or a register that veneers use, to a function or back from one, but
// hand-written code does. Guesses, guards and veneers overwrite this scratch where the code that
// comes next is unknown, so they may be used only in an image that nowhere reads it across a call.
#include "worker/survey/scratch.h"

enum {
  MOST_STEPS = 32,
  MOST_DOUBTS = 16, // Each costs a sweep of the region.
};

// The address of the instruction that reads scratch as it is at `address`, or zero. Those that only
// hand the flags through, such as a system call, do not count. Nor does a test of flags that have
// been set in part, unlike an addition with carry.
static uint64_t find_reader(struct input *input, uint64_t address, uint64_t end) {
  register_set open = REGISTER_BIT(FLAGS_REGISTER) | input->target->veneer_scratch;
  register_set changed = 0;
  struct bytes code = input_code_from(input, address);
  struct instruction instruction;
  for (unsigned steps = 0; open && steps < MOST_STEPS && address < end; steps++) {
    input->target->decode(code, address, &instruction);
    struct effects effects;
    input_find_effects(input, code, &instruction, &effects);
    if (effects.reads & open & (effects.kills | (~effects.writes & ~changed)))
      return address;
    if (instruction.kind > KIND_NOP && instruction.kind != KIND_BRANCH)
      break;
    open &= ~effects.kills;
    changed |= effects.writes;
    address = end_of(&instruction);
    code = (struct bytes){code.data + instruction.size, code.size - instruction.size};
  }
  return 0;
}

// What follows a call that does not return is reached by a branch, with that one's scratch.
static bool is_reached_otherwise(const struct input *input, const struct region *region,
                                 uint64_t first, uint64_t last) {
  struct instruction instruction;
  for (uint64_t at = region->address; at < region->address + region->size;
       at = end_of(&instruction)) {
    input->target->decode(input_code_from(input, at), at, &instruction);
    if (is_direct_branch(&instruction) && instruction.target >= first && instruction.target <= last)
      return true;
  }
  return false;
}

void note_passed_scratch(struct input *input, const struct region *region,
                         const struct scanned_region *scanned) {
  uint64_t end = region->address + region->size;
  if (find_reader(input, region->address, end))
    scan_note(scanned->scan, REFERENCE_SCRATCH, 0, region->address);
  unsigned doubts = 0;
  for (size_t i = 0; i < scanned->count; i++) {
    const struct instruction *call = &scanned->instructions[i];
    uint64_t reader = is_call(call) ? find_reader(input, end_of(call), end) : 0;
    if (reader &&
        (++doubts > MOST_DOUBTS || !is_reached_otherwise(input, region, end_of(call), reader))) {
      scan_note(scanned->scan, REFERENCE_SCRATCH, call->address, region->address);
      return;
    }
  }
}
