// Applies a container's layers to one another, by the rules of the OCI image specification. This
// happens in memory, so no link or whiteout can reach a real file.
#pragma once

#include "coordinator/source/container/changes.h"

// A name in the finished root. Hard links to one file have the same origin.
struct stacked_file {
  const char *path; // With no link among its folders.
  uint64_t origin;  // The number of the layer, and below it that of the change.
  const struct change *change;
};
typedef VECTOR(struct stacked_file) stacked_file_vector;

enum {
  ORIGIN_LAYER_SHIFT = 32,
};

// Start one with `arena` and `steps` set.
struct stack {
  struct arena *arena;
  uint64_t steps; // How much more work it may take.
  VECTOR(struct stack_node *) nodes;
  struct table names;
  uint32_t layer_count;
};

enum {
  MOST_STACKING_STEPS = 100 * 1000 * 1000,
};

// The changes must outlast the stack.
bool stack_apply(struct stack *stack, const change_vector *changes, struct error *error);
// Sorted by path. For the root, and a folder that no layer has an entry for, the change has no
// path.
stacked_file_vector stack_files(const struct stack *stack);
void stack_free(struct stack *stack);
