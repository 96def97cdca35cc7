// Writes CFI programs from states: each row is the difference from the one before. No state is
// remembered, since unwinders disagree on what DW_CFA_restore_state brings back: Zig's leaves the
// CFA as it is, and only some restore the size of arguments.
#include <dwarf.h>

#include "common/unwind/operations.h"

struct writer {
  const struct cie *cie;
  struct buffer *out;
  bool failed;
};

static void put(struct writer *writer, uint64_t byte) {
  *buffer_extend(writer->out, 1) = (uint8_t)byte;
}

static void put_with_number(struct writer *writer, uint8_t opcode, uint64_t number) {
  put(writer, opcode);
  buffer_uleb(writer->out, number);
}

static int64_t factored(struct writer *writer, int64_t offset) {
  int64_t factor = writer->cie->data_alignment;
  if (factor && offset != INT64_MIN && offset % factor == 0)
    return offset / factor;
  writer->failed = true;
  return 0;
}

static void write_advance(struct writer *writer, uint64_t distance) {
  uint64_t factor = writer->cie->code_alignment;
  if (!factor || distance % factor || distance / factor > UINT32_MAX) {
    writer->failed = true;
    return;
  }
  uint64_t steps = distance / factor;
  if (steps > UINT16_MAX) {
    put(writer, DW_CFA_advance_loc4);
    buffer_integer(writer->out, steps, sizeof(uint32_t));
  } else if (steps > UINT8_MAX) {
    put(writer, DW_CFA_advance_loc2);
    buffer_integer(writer->out, steps, sizeof(uint16_t));
  } else if (steps > CFA_INLINE_OPERAND) {
    put(writer, DW_CFA_advance_loc1);
    put(writer, steps);
  } else if (steps) {
    put(writer, DW_CFA_advance_loc | steps);
  }
}

static void write_cfa(struct writer *writer, const struct unwind_state *from,
                      const struct unwind_state *to) {
  if (to->cfa_expression.size) {
    if (!bytes_equal(from->cfa_expression, to->cfa_expression)) {
      put(writer, DW_CFA_def_cfa_expression);
      buffer_counted(writer->out, to->cfa_expression);
    }
    return;
  }
  bool new_register = from->cfa_expression.size || from->cfa_register != to->cfa_register;
  bool new_offset = from->cfa_expression.size || from->cfa_offset != to->cfa_offset;
  bool negative = to->cfa_offset < 0;
  if (new_register && new_offset)
    put_with_number(writer, negative ? DW_CFA_def_cfa_sf : DW_CFA_def_cfa, to->cfa_register);
  else if (new_register)
    put_with_number(writer, DW_CFA_def_cfa_register, to->cfa_register);
  else if (new_offset)
    put(writer, negative ? DW_CFA_def_cfa_offset_sf : DW_CFA_def_cfa_offset);
  if (new_offset && negative)
    buffer_sleb(writer->out, factored(writer, to->cfa_offset));
  else if (new_offset)
    buffer_uleb(writer->out, (uint64_t)to->cfa_offset);
}

static void write_offset_rule(struct writer *writer, const struct unwind_rule *rule) {
  int64_t count = factored(writer, rule->operand);
  bool is_value = rule->kind == RULE_VALUE_OFFSET;
  if (count < 0) {
    put_with_number(writer, is_value ? DW_CFA_val_offset_sf : DW_CFA_offset_extended_sf,
                    rule->number);
    buffer_sleb(writer->out, count);
    return;
  }
  if (!is_value && rule->number <= CFA_INLINE_OPERAND)
    put(writer, DW_CFA_offset | rule->number);
  else
    put_with_number(writer, is_value ? DW_CFA_val_offset : DW_CFA_offset_extended, rule->number);
  buffer_uleb(writer->out, (uint64_t)count);
}

static void write_rule(struct writer *writer, const struct unwind_rule *rule) {
  switch (rule->kind) {
  case RULE_UNDEFINED:
    put_with_number(writer, DW_CFA_undefined, rule->number);
    break;
  case RULE_SAME_VALUE:
    put_with_number(writer, DW_CFA_same_value, rule->number);
    break;
  case RULE_OFFSET:
  case RULE_VALUE_OFFSET:
    write_offset_rule(writer, rule);
    break;
  case RULE_REGISTER:
    put_with_number(writer, DW_CFA_register, rule->number);
    buffer_uleb(writer->out, (uint64_t)rule->operand);
    break;
  case RULE_EXPRESSION:
  case RULE_VALUE_EXPRESSION:
    put_with_number(writer,
                    rule->kind == RULE_EXPRESSION ? DW_CFA_expression : DW_CFA_val_expression,
                    rule->number);
    buffer_counted(writer->out, rule->expression);
    break;
  }
}

// libgcc takes DW_CFA_restore to mean "no rule", whatever the CIE said. So it is written only
// with that meaning, which all unwinders share, and a CIE's rule is spelled out again.
static void write_removal(struct writer *writer, uint32_t number) {
  if (number <= CFA_INLINE_OPERAND)
    put(writer, DW_CFA_restore | number);
  else
    put_with_number(writer, DW_CFA_restore_extended, number);
}

static void write_rules(struct writer *writer, const struct unwind_state *from,
                        const struct unwind_state *to) {
  size_t old = 0;
  for (size_t i = 0; i < to->rule_count; i++) {
    const struct unwind_rule *rule = &to->rules[i];
    for (; old < from->rule_count && from->rules[old].number < rule->number; old++)
      write_removal(writer, from->rules[old].number);
    bool had_rule = old < from->rule_count && from->rules[old].number == rule->number;
    if (!had_rule || !unwind_rules_equal(&from->rules[old], rule))
      write_rule(writer, rule);
    old += had_rule;
  }
  for (; old < from->rule_count; old++)
    write_removal(writer, from->rules[old].number);
}

static void write_change(struct writer *writer, const struct unwind_state *from,
                         const struct unwind_state *to) {
  write_cfa(writer, from, to);
  if (from->rules != to->rules || from->rule_count != to->rule_count)
    write_rules(writer, from, to);
  if (from->arguments_size != to->arguments_size)
    put_with_number(writer, DW_CFA_GNU_args_size, to->arguments_size);
  if (from->return_address_signed != to->return_address_signed)
    put(writer, CFA_NEGATE_RA_STATE);
}

// A row that covers no bytes.
static bool is_hidden(const unwind_row_vector *rows, size_t row) {
  return row + 1 < rows->count && rows->items[row + 1].location == rows->items[row].location;
}

bool unwind_program_write(const struct cie *cie, const struct unwind_state *initial,
                          const unwind_row_vector *rows, struct buffer *program) {
  struct writer writer = {.cie = cie, .out = program};
  struct unwind_row current = {0, initial};
  for (size_t i = 0; i < rows->count; i++) {
    const struct unwind_row *row = &rows->items[i];
    if (is_hidden(rows, i) || unwind_states_equal(current.state, row->state))
      continue;
    write_advance(&writer, row->location - current.location);
    write_change(&writer, current.state, row->state);
    current = *row;
  }
  return !writer.failed;
}
