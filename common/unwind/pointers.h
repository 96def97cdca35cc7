// The DW_EH_PE pointer encodings of .eh_frame, .eh_frame_hdr and exception tables (LSB 10.5).
#pragma once

#include <dwarf.h>

#include "common/base/cursor.h"

// The parts of an encoding.
enum {
  POINTER_FORMAT = 0x0f,
  POINTER_BASE = 0x70, // What the value counts from. With none, it is absolute.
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
