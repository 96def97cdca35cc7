// All bytes from outside are read through a cursor, which never leaves its range.
// After a short read it stays failed and gives zeros, so a parser checks once, at the end of a
// record, and in the condition of any loop whose length comes from the input.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/bytes.h"
#include "common/base/error.h"
#include "common/base/numbers.h"

struct cursor {
  const uint8_t *data;
  size_t size;
  size_t offset; // Stays where the first short read began.
  const char *name;
  bool failed;
};

// `name` says what the bytes are, for messages: ".eh_frame".
static inline struct cursor cursor_over(struct bytes bytes, const char *name) {
  return (struct cursor){.data = bytes.data, .size = bytes.size, .name = name};
}

static inline size_t cursor_left(const struct cursor *cursor) {
  return cursor->failed ? 0 : cursor->size - cursor->offset;
}

static inline struct bytes cursor_bytes(struct cursor *cursor, uint64_t size) {
  cursor->failed |= size > cursor_left(cursor);
  if (cursor->failed || !size)
    return (struct bytes){0};
  cursor->offset += size;
  return (struct bytes){cursor->data + cursor->offset - size, size};
}

// A little-endian integer of at most 8 bytes.
static inline uint64_t cursor_integer(struct cursor *cursor, size_t size) {
  struct bytes bytes = cursor_bytes(cursor, size);
  return bytes.data ? load_le(bytes.data, size) : 0;
}

static inline uint8_t cursor_u8(struct cursor *cursor) {
  return (uint8_t)cursor_integer(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor) {
  return (uint16_t)cursor_integer(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor) {
  return (uint32_t)cursor_integer(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor) {
  return cursor_integer(cursor, 8);
}

// LEB128. Most numbers take one byte, and cost no call.
uint64_t cursor_long_leb(struct cursor *cursor, bool is_signed);

static inline uint64_t cursor_uleb(struct cursor *cursor) {
  if (cursor_left(cursor) && cursor->data[cursor->offset] < 0x80)
    return cursor->data[cursor->offset++];
  return cursor_long_leb(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor) {
  if (cursor_left(cursor) && cursor->data[cursor->offset] < 0x80)
    return sign_extend(cursor->data[cursor->offset++], 7);
  return (int64_t)cursor_long_leb(cursor, true);
}

// What buffer_counted() writes.
static inline struct bytes cursor_counted(struct cursor *cursor) {
  return cursor_bytes(cursor, cursor_uleb(cursor));
}

// A zero-terminated string inside the range, or "" after failing.
const char *cursor_text(struct cursor *cursor);
void cursor_seek(struct cursor *cursor, uint64_t offset);

// A cursor for the next `size` bytes, which `cursor` passes over. Offsets keep their origin.
struct cursor cursor_take(struct cursor *cursor, uint64_t size);

// True unless a read failed, in which case the message gives the name and the offset.
bool cursor_check(const struct cursor *cursor, struct error *error);
