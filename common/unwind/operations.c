#include "common/unwind/operations.h"

#include <dwarf.h>

#include "common/unwind/pointers.h"

struct cursor frames_program_cursor(const struct frames *frames, struct bytes program) {
  struct cursor section = cursor_over(frames->bytes, "an unwind program");
  if (program.size)
    cursor_seek(&section, (uint64_t)(program.data - frames->bytes.data));
  return cursor_take(&section, program.size);
}

static uint32_t read_register(struct cursor *cursor) {
  uint64_t number = cursor_uleb(cursor);
  cursor->failed |= number > UINT16_MAX;
  return (uint32_t)number;
}

// Damaged operands wrap around, as they do in unwinders.
static int64_t read_factored(struct cursor *cursor, const struct cie *cie, bool is_signed) {
  uint64_t count = is_signed ? (uint64_t)cursor_sleb(cursor) : cursor_uleb(cursor);
  return (int64_t)(count * (uint64_t)cie->data_alignment);
}

static struct bytes read_expression(struct cursor *cursor) {
  struct bytes expression = cursor_counted(cursor);
  cursor->failed |= !expression.size;
  return expression;
}

static struct operation with_operand(enum operation_kind kind, uint64_t operand) {
  return (struct operation){kind, {.operand = (int64_t)operand}};
}

static struct operation read_rule(struct cursor *cursor, const struct cie *cie, uint8_t opcode) {
  struct unwind_rule rule = {.number = read_register(cursor)};
  switch (opcode) {
  case DW_CFA_undefined:
    rule.kind = RULE_UNDEFINED;
    break;
  case DW_CFA_same_value:
    rule.kind = RULE_SAME_VALUE;
    break;
  case DW_CFA_offset_extended:
  case DW_CFA_offset_extended_sf:
    rule.kind = RULE_OFFSET;
    rule.operand = read_factored(cursor, cie, opcode == DW_CFA_offset_extended_sf);
    break;
  case DW_CFA_GNU_negative_offset_extended:
    rule.kind = RULE_OFFSET;
    rule.operand = (int64_t)(0 - (uint64_t)read_factored(cursor, cie, false));
    break;
  case DW_CFA_val_offset:
  case DW_CFA_val_offset_sf:
    rule.kind = RULE_VALUE_OFFSET;
    rule.operand = read_factored(cursor, cie, opcode == DW_CFA_val_offset_sf);
    break;
  case DW_CFA_register:
    rule.kind = RULE_REGISTER;
    rule.operand = read_register(cursor);
    break;
  case DW_CFA_expression:
  case DW_CFA_val_expression:
    rule.kind = opcode == DW_CFA_expression ? RULE_EXPRESSION : RULE_VALUE_EXPRESSION;
    rule.expression = read_expression(cursor);
    break;
  default:
    cursor->failed = true;
  }
  return (struct operation){OPERATION_SET_RULE, rule};
}

static struct operation read_cfa(struct cursor *cursor, const struct cie *cie, bool factored) {
  struct operation operation = {OPERATION_CFA, {.number = read_register(cursor)}};
  operation.operands.operand =
      factored ? read_factored(cursor, cie, true) : (int64_t)cursor_uleb(cursor);
  return operation;
}

static struct operation read_extended(struct cursor *cursor, const struct frames *frames,
                                      const struct cie *cie, uint8_t opcode) {
  switch (opcode) {
  case DW_CFA_nop:
    return with_operand(OPERATION_NOTHING, 0);
  case DW_CFA_set_loc:
    return with_operand(OPERATION_SET_LOCATION,
                        pointer_read(cursor, cie->address_encoding, frames->address));
  case DW_CFA_advance_loc1:
    return with_operand(OPERATION_ADVANCE, cursor_u8(cursor) * cie->code_alignment);
  case DW_CFA_advance_loc2:
    return with_operand(OPERATION_ADVANCE, cursor_u16(cursor) * cie->code_alignment);
  case DW_CFA_advance_loc4:
    return with_operand(OPERATION_ADVANCE, cursor_u32(cursor) * cie->code_alignment);
  case DW_CFA_restore_extended:
    return (struct operation){OPERATION_RESTORE_RULE, {.number = read_register(cursor)}};
  case DW_CFA_remember_state:
    return with_operand(OPERATION_REMEMBER_STATE, 0);
  case DW_CFA_restore_state:
    return with_operand(OPERATION_RESTORE_STATE, 0);
  case DW_CFA_def_cfa:
  case DW_CFA_def_cfa_sf:
    return read_cfa(cursor, cie, opcode == DW_CFA_def_cfa_sf);
  case DW_CFA_def_cfa_register:
    return (struct operation){OPERATION_CFA_REGISTER, {.number = read_register(cursor)}};
  case DW_CFA_def_cfa_offset:
    return with_operand(OPERATION_CFA_OFFSET, cursor_uleb(cursor));
  case DW_CFA_def_cfa_offset_sf:
    return with_operand(OPERATION_CFA_OFFSET, (uint64_t)read_factored(cursor, cie, true));
  case DW_CFA_def_cfa_expression:
    return (struct operation){OPERATION_CFA_EXPRESSION, {.expression = read_expression(cursor)}};
  case DW_CFA_GNU_args_size:
    return with_operand(OPERATION_ARGUMENTS_SIZE, cursor_uleb(cursor));
  case CFA_NEGATE_RA_STATE:
    return with_operand(OPERATION_TOGGLE_SIGNING, 0);
  default:
    return read_rule(cursor, cie, opcode);
  }
}

struct operation operation_read(struct cursor *cursor, const struct frames *frames,
                                const struct cie *cie) {
  uint8_t opcode = cursor_u8(cursor);
  uint32_t operand = opcode & CFA_INLINE_OPERAND;
  switch (opcode & ~CFA_INLINE_OPERAND) {
  case DW_CFA_advance_loc:
    return with_operand(OPERATION_ADVANCE, operand * cie->code_alignment);
  case DW_CFA_offset:
    return (struct operation){
        OPERATION_SET_RULE,
        {.number = operand, .kind = RULE_OFFSET, .operand = read_factored(cursor, cie, false)}};
  case DW_CFA_restore:
    return (struct operation){OPERATION_RESTORE_RULE, {.number = operand}};
  default:
    return read_extended(cursor, frames, cie, opcode);
  }
}
