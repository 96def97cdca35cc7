#include "common/base/cursor.h"

#include <string.h>

// Bits beyond 64 are dropped: assemblers pad these numbers to align what follows.
uint64_t cursor_long_leb(struct cursor *cursor, bool is_signed) {
  uint64_t value = 0;
  unsigned bits = 0;
  size_t end = cursor->offset + cursor_left(cursor);
  for (size_t offset = cursor->offset; offset < end;) {
    uint8_t byte = cursor->data[offset++];
    if (bits < 64) {
      value |= (uint64_t)(byte & 0x7f) << bits;
      bits += 7;
    }
    if (byte < 0x80) {
      cursor->offset = offset;
      return is_signed && bits < 64 ? (uint64_t)sign_extend(value, bits) : value;
    }
  }
  cursor->offset = end;
  cursor->failed = true;
  return 0;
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
