#include "worker/verify/execution.h"

struct content register_value(const struct execution *execution, uint8_t number) {
  if (number == MEANING_NO_REGISTER)
    return (struct content){.kind = CONTENT_CONSTANT};
  return execution->written >> number & 1 ? execution->values[number]
                                          : (struct content){CONTENT_ON_ENTRY, .number = number};
}

void assign_register(struct execution *execution, uint8_t number, struct content value) {
  if (number == MEANING_NO_REGISTER)
    return;
  execution->values[number] = value;
  execution->written |= UINT64_C(1) << number;
}

void spoil_register(struct execution *execution, uint8_t number) {
  assign_register(execution, number, (struct content){.kind = CONTENT_UNKNOWN});
}

bool register_is_intact(const struct execution *execution, uint8_t number) {
  struct content value = register_value(execution, number);
  return value.kind == CONTENT_ON_ENTRY && value.number == number;
}

static register_set changed_registers(const struct execution *execution) {
  register_set changed = 0;
  for (uint64_t left = execution->written; left; left &= left - 1) {
    uint8_t number = (uint8_t)__builtin_ctzll(left);
    if (!register_is_intact(execution, number))
      changed |= REGISTER_BIT(number >= MEANING_FLAGS ? FLAGS_REGISTER : number);
  }
  return changed & ~execution->results;
}

struct content meaning_address(const struct execution *execution, const struct meaning *meaning) {
  struct content value = register_value(execution, meaning->first);
  if (value.kind == CONTENT_CONSTANT)
    value.number += meaning->value;
  else if (value.kind == CONTENT_LOADED)
    value.added += meaning->value;
  else if (meaning->value)
    value.kind = CONTENT_UNKNOWN;
  return value;
}

struct content loaded_from(struct content address) {
  return (struct content){address.kind == CONTENT_CONSTANT ? CONTENT_LOADED : CONTENT_UNKNOWN,
                          .number = address.number};
}

void load_register(struct execution *execution, const struct meaning *meaning) {
  assign_register(execution, meaning->result, loaded_from(meaning_address(execution, meaning)));
}

bool mark_original_done(struct execution *execution, uint8_t result) {
  if (execution->has_done_original || execution->original.is.kind == KIND_INVALID)
    return reject_meaning(execution, "inserted code does something that the original does not");
  execution->has_done_original = true;
  if (result != MEANING_NO_REGISTER) {
    execution->results |= REGISTER_BIT(result);
    assign_register(execution, result, (struct content){CONTENT_ON_ENTRY, .number = result});
  }
  return true;
}

bool check_resumable(struct execution *execution, uint64_t resume, register_set excused) {
  register_set changed = changed_registers(execution) & ~excused;
  if (execution->depth || changed & REGISTER_BIT(execution->check->target->stack_register))
    return reject_meaning(execution, "inserted code leaves the stack pointer changed");
  return !changed || check_dead(execution->check, execution->at.is.address, changed, resume);
}

bool move_stack(struct execution *execution, const struct meaning *meaning) {
  if (meaning->kind == MEANS_ADDRESS) {
    execution->depth -= (int64_t)meaning->value;
  } else if (meaning->kind == MEANS_PUSH) {
    if (execution->depth < execution->check->target->red_zone ||
        execution->push_count == MOST_PUSHES)
      return reject_meaning(execution, "inserted code overwrites the program's stack");
    execution->depth += (int64_t)meaning->value;
    execution->pushes[execution->push_count++] = (struct push){
        execution->depth,
        {register_value(execution, meaning->first), register_value(execution, meaning->second)}};
  } else {
    const struct push *top =
        execution->push_count ? &execution->pushes[--execution->push_count] : NULL;
    if (!top || top->depth != execution->depth)
      return reject_meaning(execution, "inserted code pops what it did not push");
    assign_register(execution, meaning->first, top->values[0]);
    assign_register(execution, meaning->second, top->values[1]);
    execution->depth -= (int64_t)meaning->value;
  }
  return execution->depth >= 0 ||
         reject_meaning(execution, "inserted code frees the program's stack");
}
