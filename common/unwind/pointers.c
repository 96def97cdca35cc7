#include "common/unwind/pointers.h"

size_t pointer_size(uint8_t encoding) {
  static const uint8_t sizes[POINTER_FORMAT + 1] = {
      [POINTER_U16] = 2, [POINTER_U32] = 4, [POINTER_U64] = 8, [POINTER_NATIVE] = 8,
      [POINTER_S16] = 2, [POINTER_S32] = 4, [POINTER_S64] = 8, [POINTER_SIGNED] = 8};
  return sizes[encoding & POINTER_FORMAT];
}

static uint64_t read_stored_value(struct cursor *cursor, uint8_t encoding) {
  switch (encoding & POINTER_FORMAT) {
  case POINTER_S32:
    return (uint64_t)(int32_t)cursor_u32(cursor);
  case POINTER_S16:
    return (uint64_t)(int16_t)cursor_u16(cursor);
  case POINTER_ULEB:
    return cursor_uleb(cursor);
  case POINTER_SLEB:
    return (uint64_t)cursor_sleb(cursor);
  default:
    cursor->failed |= !pointer_size(encoding);
    return cursor_integer(cursor, pointer_size(encoding));
  }
}

uint64_t pointer_read(struct cursor *cursor, uint8_t encoding, uint64_t origin) {
  uint64_t field = origin + cursor->offset;
  cursor->failed |= (encoding & POINTER_BASE) > POINTER_FROM_FIELD;
  uint64_t value = read_stored_value(cursor, encoding);
  return value && !pointer_is_absolute(encoding) ? field + value : value;
}

bool pointer_store(uint8_t *field, uint64_t address, uint8_t encoding, uint64_t value) {
  size_t size = pointer_size(encoding);
  if (!size)
    return false;
  if (value && !pointer_is_absolute(encoding))
    value -= address;
  store_le(field, value, size);
  if (encoding & POINTER_SIGNED)
    return fits_signed((int64_t)value, 8 * (unsigned)size);
  return load_le(field, size) == value;
}
