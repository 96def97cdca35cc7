// What a register holds just before an instruction, as far as jump tables need to know.
#pragma once

#include "worker/aarch64/target.h"

enum certainty {
  VALUE_UNKNOWN,
  VALUE_LIKELY, // On some path, or by way of the stack.
  VALUE_PROVEN,
};

// The address of the input that the register holds.
enum certainty a64_address_in(struct function *function, uint32_t instruction, unsigned number,
                              uint64_t *address);

// As in struct dispatch: each is one more than the largest value, or zero if there is none.
struct bound {
  uint32_t limit;
  uint32_t expected;
};

// Of the whole register if `is_wide`, else of its lower half.
struct bound a64_bound_of(struct function *function, uint32_t instruction, unsigned number,
                          bool is_wide);
