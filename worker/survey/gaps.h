// Code that has neither an unwind record nor a symbol is never rewritten, but it may read or patch
// code that is. So what lies between the functions is searched for evidence too.
#pragma once

#include "worker/ir/target.h"

// Goes through the code of a range, outside the PLT.
struct gap_reader {
  struct input *input;
  uint64_t next;
  uint64_t end;
};

// The range that follows the function with this index. Before the first lies one more.
struct gap_reader gap_after(struct input *input, size_t index);

// Gives the next bytes that lie in one section, and their address. False at the end.
bool gap_read_bytes(struct gap_reader *reader, struct bytes *code, uint64_t *address);

enum {
  LONGEST_GAP_PIECE = 1024, // In instructions.
};

// Decodes what may be the next function, up to a return, and passes over padding. The bytes need
// not be code at all. `room` takes LONGEST_GAP_PIECE instructions. False at the end.
bool gap_read_piece(struct gap_reader *reader, struct instruction *room,
                    struct scanned_region *piece);
