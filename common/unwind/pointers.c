#include "common/unwind/pointers.h"

size_t pointer_size(uint8_t encoding) {
  static const uint8_t sizes[POINTER_FORMAT + 1] = {
      [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8, [DW_EH_PE_absptr] = 8,
      [DW_EH_PE_sdata2] = 2, [DW_EH_PE_sdata4] = 4, [DW_EH_PE_sdata8] = 8, [DW_EH_PE_signed] = 8};
  return sizes[encoding & POINTER_FORMAT];
}

static uint64_t read_stored_value(struct cursor *cursor, uint8_t encoding) {
  switch (encoding & POINTER_FORMAT) {
  case DW_EH_PE_sdata4:
    return (uint64_t)(int32_t)cursor_u32(cursor);
  case DW_EH_PE_sdata2:
    return (uint64_t)(int16_t)cursor_u16(cursor);
  case DW_EH_PE_uleb128:
    return cursor_uleb(cursor);
  case DW_EH_PE_sleb128:
    return (uint64_t)cursor_sleb(cursor);
  default:
    cursor->failed |= !pointer_size(encoding);
    return cursor_integer(cursor, pointer_size(encoding));
  }
}

uint64_t pointer_read(struct cursor *cursor, uint8_t encoding, uint64_t origin) {
  uint64_t field = origin + cursor->offset;
  cursor->failed |= (encoding & POINTER_BASE) > DW_EH_PE_pcrel;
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
  if (encoding & DW_EH_PE_signed)
    return fits_signed((int64_t)value, 8 * (unsigned)size);
  return load_le(field, size) == value;
}
