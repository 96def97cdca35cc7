// Runs CFI programs. Where DWARF is silent, this does what libgcc's unwinder does.
#include "common/unwind/states.h"

#include "common/unwind/operations.h"

enum {
  // More than either ABI has registers to save. It bounds what one state can cost.
  MOST_RULES = 128,
};

struct interpreter {
  const struct frames *frames;
  const struct cie *cie;
  struct arena *arena;
  struct unwind_table *table;
  uint64_t location;
  uint64_t end;
  struct unwind_state state; // Its rules are `draft` once they have changed since the last row.
  VECTOR(struct unwind_state) remembered;
  struct unwind_rule *draft;
};

static size_t rule_position(const struct unwind_state *state, uint32_t number) {
  size_t position = 0;
  while (position < state->rule_count && state->rules[position].number < number)
    position++;
  return position;
}

const struct unwind_rule *unwind_rule_for(const struct unwind_state *state, uint32_t number) {
  size_t position = rule_position(state, number);
  if (position == state->rule_count || state->rules[position].number != number)
    return NULL;
  return &state->rules[position];
}

// A null `rule` leaves the register without one.
static bool change_rule(struct interpreter *run, uint32_t number, const struct unwind_rule *rule) {
  struct unwind_state *state = &run->state;
  if (state->rules != run->draft && state->rule_count)
    memcpy(run->draft, state->rules, state->rule_count * sizeof *rule);
  state->rules = run->draft;
  size_t position = rule_position(state, number);
  size_t removed = position < state->rule_count && run->draft[position].number == number;
  size_t added = rule != NULL;
  if (state->rule_count - removed + added > MOST_RULES)
    return false;
  memmove(run->draft + position + added, run->draft + position + removed,
          (state->rule_count - position - removed) * sizeof *rule);
  if (rule)
    run->draft[position] = *rule;
  state->rule_count = (uint32_t)(state->rule_count - removed + added);
  return true;
}

static void settle_rules(struct interpreter *run) {
  if (run->state.rules == run->draft)
    run->state.rules =
        arena_copy(run->arena, run->draft, run->state.rule_count * sizeof *run->draft);
}

static const struct unwind_state *snapshot(struct interpreter *run) {
  settle_rules(run);
  return arena_copy(run->arena, &run->state, sizeof run->state);
}

static void add_row(struct interpreter *run) {
  unwind_row_vector *rows = &run->table->rows;
  if (rows->count && unwind_states_equal(vector_last(rows)->state, &run->state))
    return;
  vector_push(run->arena, rows, (struct unwind_row){run->location, snapshot(run)});
}

static bool move_to(struct interpreter *run, uint64_t location) {
  bool in_cie = !run->table->initial;
  if (location < run->location || in_cie)
    return false;
  if (location > run->location)
    add_row(run);
  run->location = location;
  return true;
}

// The size of pushed arguments is no part of what is remembered.
static bool restore_state(struct interpreter *run) {
  if (!run->remembered.count)
    return false;
  uint64_t arguments_size = run->state.arguments_size;
  run->state = run->remembered.items[--run->remembered.count];
  run->state.arguments_size = arguments_size;
  return true;
}

static bool apply(struct interpreter *run, const struct operation *operation) {
  const struct unwind_rule *operands = &operation->operands;
  const struct unwind_state *initial = run->table->initial;
  struct unwind_state *state = &run->state;
  switch (operation->kind) {
  case OPERATION_NOTHING:
    break;
  case OPERATION_ADVANCE:
    return move_to(run, run->location + (uint64_t)operands->operand);
  case OPERATION_SET_LOCATION:
    return move_to(run, (uint64_t)operands->operand);
  case OPERATION_SET_RULE:
    return change_rule(run, operands->number, operands);
  case OPERATION_RESTORE_RULE:
    return change_rule(run, operands->number,
                       initial ? unwind_rule_for(initial, operands->number) : NULL);
  case OPERATION_CFA:
    state->cfa_offset = operands->operand;
    __attribute__((fallthrough));
  case OPERATION_CFA_REGISTER:
    state->cfa_register = operands->number;
    state->cfa_expression = (struct bytes){0};
    break;
  case OPERATION_CFA_OFFSET:
    state->cfa_offset = operands->operand;
    break;
  case OPERATION_CFA_EXPRESSION:
    state->cfa_expression = operands->expression;
    break;
  case OPERATION_REMEMBER_STATE:
    settle_rules(run);
    vector_push(run->arena, &run->remembered, *state);
    break;
  case OPERATION_RESTORE_STATE:
    return restore_state(run);
  case OPERATION_ARGUMENTS_SIZE:
    state->arguments_size = (uint64_t)operands->operand;
    break;
  case OPERATION_TOGGLE_SIGNING:
    state->return_address_signed = !state->return_address_signed;
    break;
  }
  return true;
}

static bool run_program(struct interpreter *run, struct bytes program, struct error *error) {
  struct cursor cursor = frames_program_cursor(run->frames, program);
  while (cursor_left(&cursor) && run->location < run->end) {
    struct operation operation = operation_read(&cursor, run->frames, run->cie);
    cursor.failed = cursor.failed || !apply(run, &operation);
  }
  return cursor_check(&cursor, error);
}

bool unwind_table_read(const struct frames *frames, const struct fde *fde, struct arena *arena,
                       struct unwind_table *table, struct error *error) {
  struct unwind_rule draft[MOST_RULES];
  struct interpreter run = {.frames = frames,
                            .cie = &frames->cies.items[fde->cie],
                            .arena = arena,
                            .table = table,
                            .location = fde->address,
                            .end = fde->address + fde->size,
                            .draft = draft};
  *table = (struct unwind_table){0};
  if (!run_program(&run, run.cie->program, error))
    return false;
  table->initial = snapshot(&run);
  if (!run_program(&run, fde->program, error))
    return false;
  if (run.location < run.end || !table->rows.count)
    add_row(&run);
  return true;
}

const struct unwind_state *unwind_state_at(const struct unwind_table *table, uint64_t address) {
  size_t after = vector_lower_bound(&table->rows, add_saturating(address, 1));
  return table->rows.items[after ? after - 1 : 0].state;
}

bool unwind_rules_equal(const struct unwind_rule *a, const struct unwind_rule *b) {
  return a->number == b->number && a->kind == b->kind && a->operand == b->operand &&
         a->expression.size == b->expression.size &&
         (!a->expression.size || bytes_equal(a->expression, b->expression));
}

static bool cfas_equal(const struct unwind_state *a, const struct unwind_state *b) {
  if (a->cfa_expression.size || b->cfa_expression.size)
    return bytes_equal(a->cfa_expression, b->cfa_expression);
  return a->cfa_offset == b->cfa_offset && a->cfa_register == b->cfa_register;
}

bool unwind_states_equal(const struct unwind_state *a, const struct unwind_state *b) {
  if (a == b)
    return true;
  if (!cfas_equal(a, b) || a->rule_count != b->rule_count ||
      a->arguments_size != b->arguments_size ||
      a->return_address_signed != b->return_address_signed)
    return false;
  for (size_t i = 0; a->rules != b->rules && i < a->rule_count; i++)
    if (!unwind_rules_equal(&a->rules[i], &b->rules[i]))
      return false;
  return true;
}
