// Which registers the DWARF expressions of unwind rules read (DWARF 5, section 2.5).
#include <dwarf.h>

#include "common/unwind/states.h"

static bool has_no_operands(uint8_t opcode) {
  return opcode == DW_OP_deref || opcode == DW_OP_nop ||
         (opcode >= DW_OP_dup && opcode <= DW_OP_xor) ||
         (opcode >= DW_OP_eq && opcode <= DW_OP_ne) ||
         (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31);
}

// Passes over an operation that names no register. An unknown one fails the cursor, and so does
// DW_OP_addr, which nothing would relocate.
static void skip_operands(struct cursor *cursor, uint8_t opcode) {
  if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s)
    cursor_bytes(cursor, 1U << ((opcode - DW_OP_const1u) / 2));
  else if (opcode == DW_OP_constu || opcode == DW_OP_consts || opcode == DW_OP_plus_uconst)
    cursor_uleb(cursor);
  else if (opcode == DW_OP_pick || opcode == DW_OP_deref_size)
    cursor_u8(cursor);
  else if (opcode == DW_OP_skip || opcode == DW_OP_bra)
    cursor_u16(cursor);
  else
    cursor->failed |= !has_no_operands(opcode);
}

static bool expression_reads(struct bytes expression, uint32_t number) {
  struct cursor cursor = cursor_over(expression, "an unwind expression");
  bool reads = false;
  while (!reads && cursor_left(&cursor)) {
    uint8_t opcode = cursor_u8(&cursor);
    if (opcode >= DW_OP_reg0 && opcode <= DW_OP_reg31)
      reads = (uint32_t)(opcode - DW_OP_reg0) == number;
    else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31)
      reads = (uint32_t)(opcode - DW_OP_breg0) == number;
    else if (opcode == DW_OP_regx || opcode == DW_OP_bregx)
      reads = cursor_uleb(&cursor) == number;
    else
      skip_operands(&cursor, opcode);
    if ((opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) || opcode == DW_OP_bregx)
      cursor_sleb(&cursor);
  }
  return reads || cursor.failed;
}

bool unwind_expressions_read(const struct unwind_state *state, uint32_t number) {
  if (state->cfa_expression.size && expression_reads(state->cfa_expression, number))
    return true;
  for (size_t i = 0; i < state->rule_count; i++)
    if (state->rules[i].expression.size && expression_reads(state->rules[i].expression, number))
      return true;
  return false;
}
