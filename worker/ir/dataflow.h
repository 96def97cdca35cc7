// Which registers matter where, and where their values come from.
#pragma once

#include "worker/ir/function.h"

enum liveness_rules {
  // Assumes nothing: compilers keep values in any register across calls to functions that they
  // have seen, and hand-written code passes flags. A dead register may be overwritten.
  LIVE_STRICTLY,
  // For the flags alone, in an image that never passes them to or from a function.
  LIVE_WITHIN_CALLS,
};

// The live registers at the start of each block.
register_set *find_liveness(struct function *function, enum liveness_rules rules);

// The live registers at the destination of an edge, which may be in another function.
register_set live_across(struct function *function, enum liveness_rules rules,
                         const register_set *live, const struct edge *edge);

// Whether a test before the instruction would overwrite flags that matter. `*live` is NULL at
// first, and saves work until the graph changes.
bool are_flags_live(struct function *function, uint32_t instruction, const register_set **live);

// Whether every path from `address` is seen to overwrite the register before anything reads it.
bool is_overwritten_from(const struct function *function, uint64_t address, unsigned number);

// Whether the code from `address` to the next call or return may read flags that it did not set.
bool may_read_flags_at(struct function *function, uint64_t address);

// Whether the convention lets the call change the register, or its callees are seen to.
bool callee_may_change(const struct function *function, const struct instruction *call,
                       unsigned number);

// Whether the instruction calls a function, or fetches one for a call, that is seen to access
// memory through its return address or to go on beside it.
bool uses_return_address(const struct function *function, uint32_t index);
// The same for a function that is not built, where calls through registers may not be listed.
struct scanned_region;
bool may_use_return_address(struct input *input, const struct scanned_region *region, size_t index);

// Appends the instructions whose write of a register may reach `instruction`, calls among them.
// False if a value from outside may reach it too.
bool find_definitions(struct function *function, uint32_t instruction, unsigned number,
                      index_vector *definitions);

// Whether the function has used up its allowance of such walks, so that their lists are cut short.
bool has_given_up_walking(const struct function *function);

// The registers that may change in the instructions from `first` up to, but without, `last`.
// A call counts as changing all.
register_set written_between(struct function *function, uint32_t first, uint32_t last);
register_set read_between(struct function *function, uint32_t first, uint32_t last);

// Notes that the register differs from the original's from instruction `first` of a dispatch on.
// False if something may read it before the jump.
bool spoil_from(struct function *function, uint32_t first, unsigned number,
                struct dispatch *dispatch);

// The instruction that surely ran just before `instruction`, or NO_INDEX where paths join.
// `*edge` becomes the edge between them, or NULL within a block.
uint32_t sole_predecessor(const struct function *function, uint32_t instruction,
                          const struct edge **edge);

// Whether the indirect jump that ends the block surely goes to a pointer just as it was loaded.
bool jumps_to_pointer(struct function *function, const struct block *block);

// What is not known of an instruction is given as both read and written, but not killed.
static inline register_set surely_reads(const struct effects *effects) {
  return effects->reads & (effects->kills | ~effects->writes);
}

// Adds the start of a path to those of a search, unless it is there. False if there is no room.
static inline bool add_start(uint64_t *paths, unsigned *count, unsigned most, uint64_t address) {
  for (unsigned i = 0; i < *count; i++)
    if (paths[i] == address)
      return true;
  if (*count == most)
    return false;
  paths[(*count)++] = address;
  return true;
}

// veneers.c. Whether the code from there on may read what a veneer overwrites, before any call.
bool may_read_veneer_scratch(struct input *input, uint64_t address);
