// Frame notes say, for all the code of a piece, which original instruction has the same frame. They
// carry any table of unwind rows over to a copy, whatever its format and whichever file holds it.
#pragma once

#include "common/base/bytes.h"
#include "common/base/vector.h"

struct frame_note {
  uint64_t context; // The original address.
  uint32_t size;
  int32_t pushed; // Bytes by which inserted code has lowered the stack pointer.
  bool is_copy;   // The context advances with the code.
};

// Appends the note for the next bytes of a piece of the function at `original`.
void frame_note_write(const struct frame_note *note, uint64_t original, struct buffer *out);

// From `offset` in the piece on, the original's row of that index holds, but for `pushed`.
struct carried_row {
  uint32_t offset;
  uint32_t index;
  int32_t pushed;
};
typedef VECTOR(struct carried_row) carried_row_vector;

// `starts` are the rising addresses of the original's rows, of which there is at least one. The
// first row also stands for whatever precedes it. Neighbours in the result differ.
carried_row_vector frame_notes_carry(struct bytes notes, uint64_t original,
                                     const address_vector *starts, struct arena *arena);
