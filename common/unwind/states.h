// Call frame information as complete states, one per address range, and back again.
// Reordered code cannot reuse a CFI program, whose every operation is relative to the one before.
#pragma once

#include "common/unwind/frames.h"

enum rule_kind {
  RULE_UNDEFINED,
  RULE_SAME_VALUE,
  RULE_OFFSET,
  RULE_VALUE_OFFSET,
  RULE_REGISTER,
  RULE_EXPRESSION,
  RULE_VALUE_EXPRESSION,
};

struct unwind_rule {
  uint32_t number; // Of the register.
  enum rule_kind kind;
  int64_t operand; // An offset in bytes, or another register.
  struct bytes expression;
};

// Immutable. States share their arrays of rules, so one may be copied and its CFA changed.
struct unwind_state {
  uint32_t cfa_register;
  uint32_t rule_count;
  int64_t cfa_offset;
  struct bytes cfa_expression;     // If not empty, it defines the CFA instead.
  uint64_t arguments_size;         // DW_CFA_GNU_args_size
  bool return_address_signed;      // DW_CFA_AARCH64_negate_ra_state
  const struct unwind_rule *rules; // By register number.
};

// A state holds from its row's location up to the next row's.
struct unwind_row {
  uint64_t location;
  const struct unwind_state *state;
};
typedef VECTOR(struct unwind_row) unwind_row_vector;

struct unwind_table {
  const struct unwind_state *initial; // After the CIE's program.
  unwind_row_vector rows;             // At least one; locations are rising addresses.
};

bool unwind_table_read(const struct frames *frames, const struct fde *fde, struct arena *arena,
                       struct unwind_table *table, struct error *error);
const struct unwind_state *unwind_state_at(const struct unwind_table *table, uint64_t address);
bool unwind_states_equal(const struct unwind_state *a, const struct unwind_state *b);
bool unwind_rules_equal(const struct unwind_rule *a, const struct unwind_rule *b);
// NULL if the state says nothing of the register.
const struct unwind_rule *unwind_rule_for(const struct unwind_state *state, uint32_t number);

// Whether an expression of the state may read the register.
bool unwind_expressions_read(const struct unwind_state *state, uint32_t number);

// The state after the stack pointer, register `number`, fell by `bytes`, or rose if that is
// negative. NULL if it cannot be said: an expression branches, or has an unknown operation.
const struct unwind_state *unwind_state_after_push(const struct unwind_state *state,
                                                   uint32_t number, int64_t bytes,
                                                   struct arena *arena);

// The state in which an unwinder pops `bytes` more before it enters a landing pad.
const struct unwind_state *unwind_state_with_arguments(const struct unwind_state *state,
                                                       int64_t bytes, struct arena *arena);

// Appends the FDE program for `rows`, whose locations are offsets from the start of the code and
// never fall. Equal neighbours cost nothing. False if the CIE's factors cannot express a row.
bool unwind_program_write(const struct cie *cie, const struct unwind_state *initial,
                          const unwind_row_vector *rows, struct buffer *program);
