// What gdb makes of line rows. It discards many, by rules that depend on their neighbours, so a
// row can mean something else once it is moved or the next one stops being a statement.
#pragma once

#include "worker/debug/line_program.h"

// What the rows so far have left behind. A zeroed one starts a sequence.
struct line_view {
  struct line_row previous;
  bool has_previous;
  uint32_t closing_file; // Whose rows at an address are discarded when another file follows.
  uint32_t line;         // Of the last row that was not ignored.
  bool has_discriminator;
  struct line_row shown; // For the code from the last rows on. Its line is zero if there is none.
};

static inline bool same_line(const struct line_row *a, const struct line_row *b) {
  return a->file == b->file && a->line == b->line;
}

// Takes all the rows of the next address, and sets `is_stop` in each. Returns the index of the row
// that gdb shows there, or NO_INDEX if it goes on showing an earlier one.
size_t line_view_advance(struct line_view *view, struct line_row *rows, size_t count);

// Appends rows that mean to gdb what they are meant to.
struct line_writer {
  struct arena *arena;
  line_row_vector *rows;
  uint32_t last_file; // Of the program.
  struct line_view view;
};

// Appends the rows of one address, or others with the same effect: gdb can stop at those with
// `is_stop`, it shows the line of `shown` unless a stop of another line hides that, and other
// readers show the last row.
void line_writer_add(struct line_writer *writer, const line_row_vector *group,
                     const struct line_row *shown);
void line_writer_end_sequence(struct line_writer *writer, uint64_t address);
