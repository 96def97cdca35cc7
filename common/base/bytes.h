// Borrowed bytes, and a buffer in an arena for writing them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/arena.h"
#include "common/base/numbers.h"

struct bytes {
  const uint8_t *data;
  size_t size;
};

bool bytes_equal(struct bytes a, struct bytes b);
bool bytes_start_with(struct bytes bytes, const char *text);
bool bytes_contain(struct bytes bytes, const char *text);
char *bytes_to_hex(struct arena *arena, struct bytes bytes);

static inline struct bytes bytes_copy(struct arena *arena, struct bytes bytes) {
  return (struct bytes){arena_copy(arena, bytes.data, bytes.size), bytes.size};
}

// Without its terminating zero.
static inline struct bytes text_bytes(const char *text) {
  return (struct bytes){(const uint8_t *)text, strlen(text)};
}

// Start one as `struct buffer buffer = {.arena = arena}`. Integers are written little-endian.
struct buffer {
  struct arena *arena;
  uint8_t *data;
  size_t size;
  size_t capacity;
};

// Adds `size` unset bytes and returns them. The pointer lasts until the next addition.
uint8_t *buffer_enlarge(struct buffer *buffer, size_t size);
static inline uint8_t *buffer_extend(struct buffer *buffer, size_t size) {
  if (size >= buffer->capacity - min_u64(buffer->size, buffer->capacity))
    return buffer_enlarge(buffer, size);
  buffer->size += size;
  return buffer->data + buffer->size - size;
}

static inline void buffer_integer(struct buffer *buffer, uint64_t value, size_t size) {
  store_le(buffer_extend(buffer, size), value, size);
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size) {
  if (size)
    memcpy(buffer_extend(buffer, size), data, size);
}

static inline void buffer_uleb(struct buffer *buffer, uint64_t value) {
  for (; value >= 0x80; value >>= 7)
    *buffer_extend(buffer, 1) = (uint8_t)(value | 0x80);
  *buffer_extend(buffer, 1) = (uint8_t)value;
}

static inline void buffer_sleb(struct buffer *buffer, int64_t value) {
  for (; !fits_signed(value, 7); value >>= 7)
    *buffer_extend(buffer, 1) = (uint8_t)(value | 0x80);
  *buffer_extend(buffer, 1) = (uint8_t)(value & 0x7f);
}

// After their number, as a ULEB128.
void buffer_counted(struct buffer *buffer, struct bytes bytes);
// With its terminating zero.
void buffer_text(struct buffer *buffer, const char *text);
// Adds zeros up to a multiple of `alignment`, a power of two.
void buffer_align(struct buffer *buffer, size_t alignment);

static inline struct bytes buffer_bytes(const struct buffer *buffer) {
  return (struct bytes){buffer->data, buffer->size};
}
