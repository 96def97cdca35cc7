// The address map turned around: from addresses of the input to those of their copies.
#pragma once

#include "common/model/debug_task.h"
#include "common/writer/symbol_table.h"
#include "worker/debug/line_program.h"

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
  bool is_inlined;     // A callee's code that is not described, in place of the call at `original`.
  bool is_in_instance; // One that is. `original` is the call's last byte, as in a caller's frame.
  bool is_guess;       // It comes before every way of doing the instruction at `original`...
  bool follows_guess;  // ...so a breakpoint must not go here.
};
typedef VECTOR(struct stand_in) stand_in_vector;

// Something that belongs to an inlined call.
struct call_part {
  uint64_t call; // The last byte of the original.
  uint64_t value;
  uint64_t target; // Where a call that was put off goes on, in the original.
};
typedef VECTOR(struct call_part) call_part_vector;
typedef VECTOR(struct instance) instance_vector;

struct translation {
  const struct image *image;
  const struct address_map *map;
  uint64_t first_code; // Linkers give discarded code addresses below this.
  VECTOR(struct indexed_stand_in) stand_ins;

  instance_vector instances;        // By entry.
  call_part_vector calls;           // The index of each instance, by call.
  call_part_vector put_off_returns; // The new return address of each call that was put off.
  address_vector landings;          // Sorted. Where such calls come into the middle of a copy.
};

// The code of one callee, as inlined for one call. Those of a chain of tail calls are apart.
struct instance {
  uint64_t entry; // The callee's, in .debug_info.
  uint64_t call;
  struct range callee;
  struct translation translation; // From the callee's addresses to this code alone.
  line_row_vector rows;           // The callee's unit makes them, with its own numbers for files.
};

// Inlined code becomes instances where `described`, if given, has both caller and callee.
bool translation_build(const struct image *image, const struct address_map *map,
                       const described_vector *described, struct arena *arena,
                       struct translation *translation, struct error *error);

// Whether a range overlaps a function that has a copy. An empty one counts as a single address.
bool translation_touches(const struct translation *translation, struct range range);

// Replaces `found` with all that stands for a part of `range`, cut to it, by new address.
void translation_find(const struct translation *translation, struct range range,
                      struct arena *arena, stand_in_vector *found);

// Appends the places of stand-ins that are sorted by address, joining neighbours.
void ranges_of_stand_ins(const stand_in_vector *stand_ins, struct arena *arena,
                         range_vector *ranges);

// Cuts ranges at the landings. gdb's `step` into a function runs to the start of the range that it
// has come into, and would never get there from the middle.
range_vector ranges_cut_at_landings(const struct translation *translation,
                                    const range_vector *ranges, struct arena *arena);

// Where the copy of the first copied instruction of `range` is, or zero if there is none.
uint64_t translation_first(const struct translation *translation, struct range range);

// The same, but the very start of the copy if the range starts a function.
uint64_t translation_entry(const struct translation *translation, struct range range);

// The end of the copy of the instruction that ends at `original`, or zero.
uint64_t translation_return(const struct translation *translation, uint64_t original);

// For stand_ins.c, which builds a translation.
struct indexed_stand_in {
  uint64_t reach; // The highest original end of this and all earlier ones.
  struct stand_in stand_in;
};

static inline uint64_t original_end(const struct stand_in *stand_in) {
  return stand_in->original +
         (stand_in->is_copy ? stand_in->size : max_u64(stand_in->call_size, 1));
}

// Lists addresses in every function that inlines or is inlined, sorted.
bool find_inlining(const struct address_map *map, struct arena *arena, address_vector *involved,
                   struct error *error);

// The size of the PC-relative call at `address`, or zero if there is none.
uint8_t relative_call_size(const struct image *image, uint64_t address);
// The same for an instruction that may prepare a call.
uint8_t preparation_size(const struct image *image, uint64_t address);
