#include "common/base/bytes.h"

#include <string.h>

#include "common/base/numbers.h"
#include "common/base/vector.h"

enum {
  FIRST_CAPACITY = 64,
};

bool bytes_equal(struct bytes a, struct bytes b) {
  return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

char *bytes_to_hex(struct arena *arena, struct bytes bytes) {
  static const char digits[] = "0123456789abcdef";
  char *text = arena_array(arena, bytes.size + 1, 2);
  for (size_t i = 0; i < bytes.size; i++) {
    text[2 * i] = digits[bytes.data[i] >> 4];
    text[2 * i + 1] = digits[bytes.data[i] & 0xf];
  }
  return text;
}

uint8_t *buffer_enlarge(struct buffer *buffer, size_t size) {
  size_t wanted = add_saturating(buffer->size, size);
  if (wanted > buffer->capacity || !buffer->data)
    buffer->data = vector_enlarge(buffer->arena, buffer->data, buffer->size, &buffer->capacity,
                                  max_u64(wanted, FIRST_CAPACITY), 1);
  buffer->size = wanted;
  return buffer->data + wanted - size;
}

void buffer_counted(struct buffer *buffer, struct bytes bytes) {
  buffer_uleb(buffer, bytes.size);
  buffer_append(buffer, bytes.data, bytes.size);
}

void buffer_text(struct buffer *buffer, const char *text) {
  buffer_append(buffer, text, strlen(text) + 1);
}

void buffer_align(struct buffer *buffer, size_t alignment) {
  size_t padding = align_up(buffer->size, alignment) - buffer->size;
  memset(buffer_extend(buffer, padding), 0, padding);
}

bool bytes_start_with(struct bytes bytes, const char *text) {
  return bytes.size >= strlen(text) && !memcmp(bytes.data, text, strlen(text));
}

bool bytes_contain(struct bytes bytes, const char *text) {
  return bytes.size && memmem(bytes.data, bytes.size, text, strlen(text));
}
