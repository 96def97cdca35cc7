// The registers in the DWARF expressions of unwind rules (DWARF 5, section 2.5).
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

struct term {
  uint8_t opcode;
  bool has_offset; // It follows, and has not been read.
  uint64_t number; // Of the register that the operation reads, or UINT64_MAX.
};

static struct term read_term(struct cursor *cursor) {
  uint8_t opcode = cursor_u8(cursor);
  if (opcode >= DW_OP_reg0 && opcode <= DW_OP_reg31)
    return (struct term){opcode, false, opcode - (unsigned)DW_OP_reg0};
  if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31)
    return (struct term){opcode, true, opcode - (unsigned)DW_OP_breg0};
  if (opcode == DW_OP_regx || opcode == DW_OP_bregx)
    return (struct term){opcode, opcode == DW_OP_bregx, cursor_uleb(cursor)};
  skip_operands(cursor, opcode);
  return (struct term){opcode, false, UINT64_MAX};
}

static bool expression_reads(struct bytes expression, uint32_t number) {
  struct cursor cursor = cursor_over(expression, "an unwind expression");
  while (cursor_left(&cursor)) {
    struct term term = read_term(&cursor);
    if (term.number == number)
      return true;
    if (term.has_offset)
      cursor_sleb(&cursor);
  }
  return cursor.failed;
}

// Offsets may change their length, which would lead a branch astray.
static bool shift_expression(struct bytes *expression, uint32_t number, int64_t bytes,
                             struct arena *arena) {
  if (!expression_reads(*expression, number))
    return true;
  struct cursor cursor = cursor_over(*expression, "an unwind expression");
  struct buffer shifted = {.arena = arena};
  while (cursor_left(&cursor)) {
    size_t start = cursor.offset;
    struct term term = read_term(&cursor);
    if (term.opcode == DW_OP_skip || term.opcode == DW_OP_bra ||
        (term.number == number && !term.has_offset))
      return false;
    buffer_append(&shifted, cursor.data + start, cursor.offset - start);
    uint64_t shift = term.number == number ? (uint64_t)bytes : 0;
    if (term.has_offset)
      buffer_sleb(&shifted, (int64_t)((uint64_t)cursor_sleb(&cursor) + shift));
  }
  *expression = buffer_bytes(&shifted);
  return !cursor.failed;
}

const struct unwind_state *unwind_state_after_push(const struct unwind_state *state,
                                                   uint32_t number, int64_t bytes,
                                                   struct arena *arena) {
  struct unwind_state *pushed = arena_copy(arena, state, sizeof *state);
  if (!state->cfa_expression.size && state->cfa_register == number)
    pushed->cfa_offset = (int64_t)((uint64_t)state->cfa_offset + (uint64_t)bytes);
  if (!unwind_expressions_read(state, number))
    return pushed;
  struct unwind_rule *rules = arena_copy(arena, state->rules, state->rule_count * sizeof *rules);
  pushed->rules = rules;
  bool shifted = shift_expression(&pushed->cfa_expression, number, bytes, arena);
  for (size_t i = 0; i < state->rule_count; i++)
    shifted &= shift_expression(&rules[i].expression, number, bytes, arena);
  return shifted ? pushed : NULL;
}

const struct unwind_state *unwind_state_with_arguments(const struct unwind_state *state,
                                                       int64_t bytes, struct arena *arena) {
  struct unwind_state *pushed = arena_copy(arena, state, sizeof *state);
  pushed->arguments_size += (uint64_t)bytes;
  return pushed;
}

bool unwind_expressions_read(const struct unwind_state *state, uint32_t number) {
  if (state->cfa_expression.size && expression_reads(state->cfa_expression, number))
    return true;
  for (size_t i = 0; i < state->rule_count; i++)
    if (state->rules[i].expression.size && expression_reads(state->rules[i].expression, number))
      return true;
  return false;
}
