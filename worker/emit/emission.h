// What the parts of emit_function() share.
#pragma once

#include "worker/ir/assembler.h"

// Where a piece's exception table sends what is meant for one landing pad.
struct landing {
  struct position position;
  bool is_placed;
};

struct emission {
  struct function *function;
  struct fragment *fragment;
  struct assembler assemblers[CODE_PIECES];
  struct position *starts;               // Of each block, in its piece.
  uint32_t *offsets;                     // The same, once branches have their sizes.
  struct landing *landings[CODE_PIECES]; // By entry, in a function with an exception table.
};

static inline struct landing *landing_for(const struct emission *emission, enum piece piece,
                                          uint64_t pad) {
  return &emission->landings[piece][vector_lower_bound(&emission->function->entries, pad)];
}

static inline struct destination destination_of(const struct edge *edge) {
  return (struct destination){edge->to, BASE_CODE, edge->address};
}

// clones.c. Offsets are needed before the code is emitted, and the content after.
void place_clones(struct function *function);
void write_clones(struct emission *emission);

// annotations.c: the address map's runs, the FDEs and the exception tables, all from the marks.
bool write_annotations(struct emission *emission);

// measure.c: the profile's figures for the new layout, and the calls that the copy makes.
void measure_copy(struct function *function, const uint32_t *offsets);

// patches.c: decides which entries of the original are to be patched.
void choose_patches(struct function *function);
// spare.c: takes patches back where they would not pay. That may skip the function.
void spare_entries(struct function *function);
