// No compiler passes the flags to a function or returns them from one, but hand-written code does.
// Guesses and guards overwrite them where the code that comes next is unknown, so they may be used
// only in an image that nowhere reads the flags across a call.
#include "worker/survey/flags.h"

enum {
  MOST_STEPS = 32,
};

// The address of the instruction that reads the flags as they are at `address`, or zero. Those that
// only hand them through, such as a system call, do not count.
static uint64_t find_reader(struct input *input, uint64_t address, uint64_t end) {
  const register_set flags = REGISTER_BIT(FLAGS_REGISTER);
  struct bytes code = input_code_from(input, address);
  struct instruction instruction;
  for (unsigned steps = 0; steps < MOST_STEPS && address < end; steps++) {
    input->target->decode(code, address, &instruction);
    if (instruction.kind > KIND_NOP && instruction.kind != KIND_BRANCH)
      break;
    struct effects effects;
    input_find_effects(input, code, &instruction, &effects);
    if (effects.reads & flags && (effects.kills & flags || !(effects.writes & flags)))
      return address;
    if (effects.writes & flags)
      break;
    address = end_of(&instruction);
    code = (struct bytes){code.data + instruction.size, code.size - instruction.size};
  }
  return 0;
}

// What follows a call that does not return is reached by a branch, with that one's flags.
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

void note_passed_flags(struct input *input, const struct region *region,
                       const struct scanned_region *scanned) {
  enum {
    MOST_DOUBTS = 16
  }; // Each costs a sweep of the region.
  uint64_t end = region->address + region->size;
  if (find_reader(input, region->address, end))
    scan_note(scanned->scan, REFERENCE_FLAGS, 0, region->address);
  unsigned doubts = 0;
  for (size_t i = 0; i < scanned->count; i++) {
    const struct instruction *call = &scanned->instructions[i];
    uint64_t reader = is_call(call) ? find_reader(input, end_of(call), end) : 0;
    if (reader &&
        (++doubts > MOST_DOUBTS || !is_reached_otherwise(input, region, end_of(call), reader))) {
      scan_note(scanned->scan, REFERENCE_FLAGS, call->address, region->address);
      return;
    }
  }
}
