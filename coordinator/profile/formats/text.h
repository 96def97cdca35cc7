// Lines and words of text profiles, however an editor or a transfer has treated their ends.
#pragma once

#include "common/base/cursor.h"

struct text_reader {
  struct cursor cursor;
  size_t line_number; // Of the line that was taken last.
};

// Passes over a byte-order mark.
struct text_reader text_open(struct bytes text);
// The next line that is not blank. False at the end.
bool text_next_line(struct text_reader *reader, struct bytes *line);

// Takes the next word off `line`. A backslash keeps the byte after it in the word.
struct bytes take_word(struct bytes *line);
bool word_is(struct bytes word, const char *text);
// In base 16, "0x" may lead.
bool word_to_number(struct bytes word, unsigned base, uint64_t *value);
