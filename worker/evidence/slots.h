// What the words of an image's data hold when it starts, and what the C library does with pointers.
#pragma once

#include "worker/ir/input.h"

#define NO_ARGUMENT UINT8_MAX

// Arguments are given by number, and sets of them by bit.
struct library_function {
  const char *name;
  uint8_t reads;
  uint8_t writes;
  uint8_t protects;
  uint8_t length;
  uint8_t multiplier; // Of the length.
  bool never_returns;
};

// NULL for a function that is not known to matter.
const struct library_function *library_function_named(const char *name);

struct slot {
  uint64_t address;
  uint64_t pointer; // Zero if it leads out of the image.
  const struct library_function *function;
};

struct slots {
  const struct input *input;
  VECTOR(struct slot) relocated; // By address.
  struct directory directory;
  // If set, these stand in for what variables hold at the start. Of several, the one of this rank.
  const variable_use_vector *assignments;
  unsigned rank;
  uint64_t image_start;
  uint64_t image_end;
};

// They last as long as the input.
void slots_read(struct input *input, struct slots *slots);

// At a fixed load address, any word that could be a pointer is taken for one.
struct slot slot_at(const struct slots *slots, uint64_t address);
// The most values that are assigned to any one variable in the range.
size_t count_assignments(const struct slots *slots, uint64_t address, uint64_t size);
bool holds_code_pointer(const struct slots *slots, uint64_t address, uint64_t size);

// The signed number of `size` bytes that the file has at an address, or zero.
int64_t number_at(const struct input *input, uint64_t address, unsigned size);

// The end of a section's code counts too.
static inline bool is_code_address(const struct input *input, uint64_t address) {
  return input_code_at(input, address) || input_code_at(input, address - 1);
}
