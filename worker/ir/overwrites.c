// Whether the input's code overwrites a register before it can read it. No calling convention is
// assumed, so the search goes on into callees, and gives up at whatever it cannot follow. The
// verifier repeats it, with more patience.
#include "worker/ir/dataflow.h"

#include "worker/ir/target.h"

enum {
  MOST_STEPS = 192,
  MOST_PATHS = 32,
};

struct search {
  struct input *input;
  register_set wanted;
  unsigned steps;
  unsigned path_count;
  uint64_t paths[MOST_PATHS]; // Where each began.
};

static bool follow_later(struct search *search, uint64_t address) {
  return add_start(search->paths, &search->path_count, MOST_PATHS, address);
}

static bool follow(struct search *search, uint64_t address) {
  while (search->steps++ < MOST_STEPS) {
    struct instruction instruction;
    struct bytes code = input_decode(search->input, address, &instruction);
    struct effects effects = input_effects(search->input, code, &instruction);
    if (effects.reads & search->wanted || input_may_be_replaced(search->input, address))
      return false;
    if (effects.kills & search->wanted)
      return true;
    if (is_direct_transfer(&instruction))
      return follow_later(search, instruction.target);
    if (instruction.kind == KIND_BRANCH ? !follow_later(search, instruction.target)
                                        : instruction.kind > KIND_NOP)
      return false;
    address = end_of(&instruction);
  }
  return false;
}

bool is_overwritten_from(const struct function *function, uint64_t address, unsigned number) {
  // A fault may lead to a landing pad, which gets the registers that the unwinder restores.
  if (function->exceptions.sites.count &&
      !(function->target->call_clobbered & REGISTER_BIT(number)))
    return false;
  struct search search = {function->input, REGISTER_BIT(number), .path_count = 1,
                          .paths = {address}};
  for (unsigned i = 0; i < search.path_count; i++)
    if (!follow(&search, search.paths[i]))
      return false;
  return true;
}
