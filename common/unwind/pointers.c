#include "common/unwind/pointers.h"

size_t pointer_size(uint8_t encoding) {
  switch (encoding & POINTER_FORMAT) {
  case POINTER_U16:
  case POINTER_S16:
    return sizeof(uint16_t);
  case POINTER_U32:
  case POINTER_S32:
    return sizeof(uint32_t);
  case POINTER_NATIVE:
  case POINTER_SIGNED:
  case POINTER_U64:
  case POINTER_S64:
    return sizeof(uint64_t);
  default:
    return 0;
  }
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
