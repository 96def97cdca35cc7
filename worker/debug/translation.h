// The address map turned around: from addresses of the input to those of their copies.
#pragma once

#include "common/writer/symbol_table.h"

struct range {
  uint64_t start;
  uint64_t end;
};
typedef VECTOR(struct range) range_vector;

// New code that stands for a place in the original.
struct stand_in {
  uint64_t address;
  uint64_t original;
  uint32_t size;
  uint8_t call_size;   // Of the original, if it is a call that was changed.
  bool is_copy;        // Byte for byte. Otherwise all of it stands for the one address.
  bool is_instruction; // Not inserted code, which only precedes the arrival at `original`.
  bool is_inlined;     // A callee's code, in place of the call at `original`.
};
typedef VECTOR(struct stand_in) stand_in_vector;

struct translation {
  const struct image *image;
  const struct address_map *map;
  uint64_t first_code; // Linkers give discarded code addresses below this.
  VECTOR(struct indexed_stand_in) stand_ins;
};

bool translation_build(const struct image *image, const struct address_map *map,
                       struct arena *arena, struct translation *translation, struct error *error);

// Whether a range overlaps a function that has a copy. An empty one counts as a single address.
bool translation_touches(const struct translation *translation, struct range range);

// Replaces `found` with all that stands for a part of `range`, cut to it, by new address.
void translation_find(const struct translation *translation, struct range range,
                      struct arena *arena, stand_in_vector *found);

// Appends the places of stand-ins that are sorted by address, joining neighbours.
void ranges_of_stand_ins(const stand_in_vector *stand_ins, struct arena *arena,
                         range_vector *ranges);

// Where the copy of the first copied instruction of `range` is, or zero if there is none.
uint64_t translation_first(const struct translation *translation, struct range range);

// The same, but the very start of the copy if the range starts a function.
uint64_t translation_entry(const struct translation *translation, struct range range);

// The end of the copy of the instruction that ends at `original`, or zero.
uint64_t translation_return(const struct translation *translation, uint64_t original);

// The size of the PC-relative call at `address`, or zero if there is none.
uint8_t relative_call_size(const struct image *image, uint64_t address);
// The same for an instruction that may prepare a call.
uint8_t preparation_size(const struct image *image, uint64_t address);
