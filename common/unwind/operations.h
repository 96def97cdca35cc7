// The operations of a CFI program (DWARF 5, section 6.4.2), with their several spellings folded
// together and the CIE's factors multiplied out.
#pragma once

#include "common/unwind/states.h"

// The operand in the low six bits of DW_CFA_advance_loc, DW_CFA_offset and DW_CFA_restore.
#define CFA_INLINE_OPERAND 0x3f
// DW_CFA_AARCH64_negate_ra_state, which older versions of <dwarf.h> lack.
#define CFA_NEGATE_RA_STATE 0x2d

enum operation_kind {
  OPERATION_NOTHING,
  OPERATION_ADVANCE,      // By `operand` bytes.
  OPERATION_SET_LOCATION, // To the address `operand`.
  OPERATION_SET_RULE,
  OPERATION_RESTORE_RULE,
  OPERATION_CFA,
  OPERATION_CFA_REGISTER,
  OPERATION_CFA_OFFSET,
  OPERATION_CFA_EXPRESSION,
  OPERATION_REMEMBER_STATE,
  OPERATION_RESTORE_STATE,
  OPERATION_ARGUMENTS_SIZE,
  OPERATION_TOGGLE_SIGNING,
};

struct operation {
  enum operation_kind kind;
  struct unwind_rule operands; // Its `kind` matters to OPERATION_SET_RULE alone.
};

// A cursor for the program of one of the section's records, with the section's offsets.
struct cursor frames_program_cursor(const struct frames *frames, struct bytes program);

// An unknown operation fails the cursor.
struct operation operation_read(struct cursor *cursor, const struct frames *frames,
                                const struct cie *cie);
