#include "common/base/cursor.h"

#include <string.h>

// Bits beyond 64 are dropped: assemblers pad these numbers to align what follows.
static uint64_t read_leb(struct cursor *cursor, unsigned *bits) {
  uint64_t value = 0;
  uint8_t byte = 0;
  do {
    byte = cursor_u8(cursor);
    if (*bits < 64) {
      value |= (uint64_t)(byte & 0x7f) << *bits;
      *bits += 7;
    }
  } while (byte & 0x80);
  return cursor->failed ? 0 : value;
}

uint64_t cursor_uleb(struct cursor *cursor) {
  if (cursor_left(cursor) && cursor->data[cursor->offset] < 0x80)
    return cursor->data[cursor->offset++];
  unsigned bits = 0;
  return read_leb(cursor, &bits);
}

int64_t cursor_sleb(struct cursor *cursor) {
  unsigned bits = 0;
  uint64_t value = read_leb(cursor, &bits);
  return sign_extend(value, bits < 64 ? bits : 64);
}

const char *cursor_text(struct cursor *cursor) {
  size_t left = cursor_left(cursor);
  size_t length = left ? strnlen((const char *)cursor->data + cursor->offset, left) : 0;
  struct bytes text = cursor_bytes(cursor, length + 1);
  return text.data ? (const char *)text.data : "";
}

void cursor_seek(struct cursor *cursor, uint64_t offset) {
  cursor->failed |= offset > cursor->size;
  if (!cursor->failed)
    cursor->offset = offset;
}

struct cursor cursor_take(struct cursor *cursor, uint64_t size) {
  struct cursor part = *cursor;
  cursor_bytes(cursor, size);
  part.size = cursor->offset;
  part.failed = cursor->failed;
  return part;
}

bool cursor_check(const struct cursor *cursor, struct error *error) {
  if (cursor->failed)
    return fail(error, "%s is cut short or damaged at offset %#zx", cursor->name, cursor->offset);
  return true;
}
