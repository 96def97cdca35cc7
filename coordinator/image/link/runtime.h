// The counting runtime (worker/runtime), as code for NEW_RUNTIME_TEXT of an instrumented output.
// It is entered at its first byte, and has left the stack before the image's own code runs.
#pragma once

#include "coordinator/image/output/container.h"

#define RUNTIME_ALIGNMENT 16

// Final addresses.
struct runtime_places {
  uint64_t text;          // NEW_RUNTIME_TEXT
  uint64_t front;         // NEW_RUNTIME_DATA, from counts_front_build(), aligned to 8.
  uint64_t counters;      // NEW_COUNTERS
  uint64_t counters_size; // As given to container_end().
  struct start_hook hook;
};

// Fails, with a reason for refusing the image, if bfarm was built without this runtime.
bool runtime_size(uint16_t machine, uint64_t *size, struct error *error);

// The code, of that size.
struct bytes runtime_code(uint16_t machine, const struct runtime_places *places,
                          struct arena *arena);
