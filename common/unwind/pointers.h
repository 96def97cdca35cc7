// The DW_EH_PE pointer encodings of .eh_frame, .eh_frame_hdr and exception tables (LSB 10.5).
#pragma once

#include "common/base/cursor.h"

enum {
  // The low four bits give the format.
  POINTER_NATIVE = 0x00,
  POINTER_ULEB = 0x01,
  POINTER_U16 = 0x02,
  POINTER_U32 = 0x03,
  POINTER_U64 = 0x04,
  POINTER_SIGNED = 0x08,
  POINTER_SLEB = 0x09,
  POINTER_S16 = 0x0a,
  POINTER_S32 = 0x0b,
  POINTER_S64 = 0x0c,
  POINTER_FORMAT = 0x0f,
  // The next three give what the value counts from. With none set, it is absolute.
  POINTER_FROM_FIELD = 0x10,
  POINTER_FROM_DATA = 0x30,
  POINTER_BASE = 0x70,
  POINTER_INDIRECT = 0x80,
  POINTER_OMITTED = 0xff,
};

// Zero for the formats of varying length, and for unknown ones.
size_t pointer_size(uint8_t encoding);

static inline bool pointer_is_absolute(uint8_t encoding) {
  return !(encoding & POINTER_BASE);
}

// `origin` is the address of the cursor's offset zero. A stored zero is a null pointer whatever
// the base. Bases other than the field have no value on our architectures, and fail the cursor.
uint64_t pointer_read(struct cursor *cursor, uint8_t encoding, uint64_t origin);

// Fills `field`, which lies at `address`. False if the value does not fit, or the size varies.
bool pointer_store(uint8_t *field, uint64_t address, uint8_t encoding, uint64_t value);
