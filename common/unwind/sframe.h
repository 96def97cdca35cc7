// SFrame, the compact table that stack walkers read in place of .eh_frame: a header, an index of
// functions, and for each its rows. A row is complete: it gives the CFA and where the return
// address and the frame pointer are. Versions 1 to 3, as binutils' include/sframe.h defines them.
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"
#include "common/base/vector.h"

#define SFRAME_SECTION ".sframe"
#define SFRAME_SEGMENT_TYPE 0x6474e554 // PT_GNU_SFRAME, which older C libraries do not define.

struct sframe_row {
  uint32_t offset; // In the function.
  uint8_t info;    // The base register, and the number and size of the words.
  struct bytes words;
};
typedef VECTOR(struct sframe_row) sframe_row_vector;

struct sframe_function {
  uint64_t address;
  uint32_t size;
  uint8_t info;        // Without the size of the rows' offsets, which the writer chooses.
  uint8_t second_info; // From version 3 on.
  uint8_t repetition;  // From version 2 on.
  sframe_row_vector rows;
};

struct sframe {
  uint8_t version;
  uint8_t flags;
  struct bytes conventions; // The ABI, and the places that no row needs to give.
  struct bytes extra_header;
  VECTOR(struct sframe_function) functions; // By address.
};

// `table` goes on pointing into the bytes, which lie at `address`. Fails on anything unknown.
bool sframe_parse(struct bytes bytes, uint64_t address, struct arena *arena, struct sframe *table,
                  struct error *error);
// Fills the empty `out` with a section for `address`. Fails if a number does not fit its field.
bool sframe_write(const struct sframe *table, uint64_t address, struct buffer *out,
                  struct error *error);

// Whether its rows describe a pattern that repeats, as in a PLT.
bool sframe_repeats(const struct sframe_function *function);
// Whether the two mean the same, wherever they start.
bool sframe_rows_equal(const struct sframe_row *a, const struct sframe_row *b);
// The row after the stack pointer, DWARF register `number`, fell by `bytes`.
struct sframe_row sframe_row_after_push(const struct sframe_function *function,
                                        struct sframe_row row, uint32_t number, int32_t bytes,
                                        struct arena *arena);
