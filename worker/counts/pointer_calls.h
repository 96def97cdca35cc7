// Calls through pointers. Instrumentation tallies their targets, and inlining guesses them.
#pragma once

#include "worker/ir/function.h"

// Whether the instruction is an indirect call or tail call that does without the flags.
bool is_pointer_call(struct function *function, uint32_t instruction);

// Whether a test can be put before such a call, or before a direct call or jump to the PLT.
bool may_guess(struct function *function, uint32_t instruction);

struct guess {
  uint64_t target; // Zero unless nearly all go there.
  uint64_t hits;
  uint64_t count;
};
// What the profile says of the indirect call or jump at `address`. A direct one to the PLT is taken
// to go to the image's own function, if it has one.
struct guess usual_target(const struct function *function, uint64_t address);
