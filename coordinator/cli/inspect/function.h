// All that is known of one function, gathered by function.c and shown by listing.c and dot.c.
#pragma once

#include "common/model/listing.h"
#include "coordinator/cli/inspect/inspection.h"

struct row {
  struct listed_instruction instruction;
  uint64_t original;                // The address in the original that it stands for.
  uint64_t inlined_at;              // The original call that it replaces, or zero.
  enum run_kind kind;               // RUN_COPY in the original itself.
  uint32_t block;                   // The original's block that it is from, or NO_INDEX.
  const char *target_name;          // Or NULL.
  const struct mapped_patch *patch; // What the output does to this old instruction, or NULL.
};
typedef VECTOR(struct row) row_vector;

enum function_fate {
  FATE_MOVED,
  FATE_MOVABLE, // Nothing stands in the way, but it has not been moved.
  FATE_SKIPPED,
  FATE_UNKNOWN, // An output has not moved it, and only the original could say why.
};

struct function_view {
  uint64_t address; // In the original.
  uint64_t size;
  const char *name; // Or NULL.
  enum function_fate fate;
  enum skip_reason skip;
  const struct mapped_function *copy; // If it is moved.
  bool has_counts;
  uint64_t weight;             // Its part of the profile's.
  uint64_t entries;            // How often it was entered.
  struct function_graph graph; // Empty without the original, or if none can be built.
  row_vector before;
  row_vector after[CODE_PIECES];
};

// The block that holds `address`, or NO_INDEX.
uint32_t graph_block_at(const struct function_graph *graph, uint64_t address);

// The instruction, with its bytes in place of a text that the disassembler does not have.
const char *row_text(const struct row *row, struct arena *arena);

void print_listing(struct inspection *inspection, const struct function_view *view);
void print_listing_json(struct inspection *inspection, const struct function_view *view);
void print_dot(struct inspection *inspection, const struct function_view *view);
