#include "worker/verify/execution.h"

struct value register_value(const struct execution *execution, uint8_t number) {
  if (number == STEP_NO_REGISTER)
    return (struct value){.kind = VALUE_CONSTANT};
  return execution->written >> number & 1 ? execution->values[number]
                                          : (struct value){VALUE_ON_ENTRY, .number = number};
}

void assign_register(struct execution *execution, uint8_t number, struct value value) {
  if (number == STEP_NO_REGISTER)
    return;
  execution->values[number] = value;
  execution->written |= UINT64_C(1) << number;
}

void spoil_register(struct execution *execution, uint8_t number) {
  assign_register(execution, number, (struct value){.kind = VALUE_UNKNOWN});
}

bool register_is_intact(const struct execution *execution, uint8_t number) {
  struct value value = register_value(execution, number);
  return value.kind == VALUE_ON_ENTRY && value.number == number;
}

static register_set changed_registers(const struct execution *execution) {
  register_set changed = 0;
  for (uint64_t left = execution->written; left; left &= left - 1) {
    uint8_t number = (uint8_t)__builtin_ctzll(left);
    if (!register_is_intact(execution, number))
      changed |= REGISTER_BIT(number >= STEP_FLAGS ? FLAGS_REGISTER : number);
  }
  return changed & ~execution->results;
}

struct value step_address(const struct execution *execution, const struct step *step) {
  struct value value = register_value(execution, step->first);
  if (value.kind == VALUE_CONSTANT)
    value.number += step->value;
  else if (value.kind == VALUE_LOADED)
    value.added += step->value;
  else if (step->value)
    value.kind = VALUE_UNKNOWN;
  return value;
}

struct value loaded_from(struct value address) {
  return (struct value){address.kind == VALUE_CONSTANT ? VALUE_LOADED : VALUE_UNKNOWN,
                        .number = address.number};
}

void load_register(struct execution *execution, const struct step *step) {
  assign_register(execution, step->result, loaded_from(step_address(execution, step)));
}

bool mark_original_done(struct execution *execution, uint8_t result) {
  if (execution->has_done_original || execution->original.is.kind == KIND_INVALID)
    return reject_step(execution, "inserted code does something that the original does not");
  execution->has_done_original = true;
  if (result != STEP_NO_REGISTER) {
    execution->results |= REGISTER_BIT(result);
    assign_register(execution, result, (struct value){VALUE_ON_ENTRY, .number = result});
  }
  return true;
}

bool check_resumable(struct execution *execution, uint64_t resume, register_set excused) {
  register_set changed = changed_registers(execution) & ~excused;
  if (execution->depth || changed & REGISTER_BIT(execution->check->target->stack_register))
    return reject_step(execution, "inserted code leaves the stack pointer changed");
  return !changed || check_dead(execution->check, execution->at.is.address, changed, resume);
}

bool move_stack(struct execution *execution, const struct step *step) {
  if (step->kind == STEP_ADDRESS) {
    execution->depth -= (int64_t)step->value;
  } else if (step->kind == STEP_PUSH) {
    if (execution->depth < execution->check->target->red_zone ||
        execution->push_count == MOST_PUSHES)
      return reject_step(execution, "inserted code overwrites the program's stack");
    execution->depth += (int64_t)step->value;
    execution->pushes[execution->push_count++] = (struct push){
        execution->depth,
        {register_value(execution, step->first), register_value(execution, step->second)}};
  } else {
    const struct push *top =
        execution->push_count ? &execution->pushes[--execution->push_count] : NULL;
    if (!top || top->depth != execution->depth)
      return reject_step(execution, "inserted code pops what it did not push");
    assign_register(execution, step->first, top->values[0]);
    assign_register(execution, step->second, top->values[1]);
    execution->depth -= (int64_t)step->value;
  }
  return execution->depth >= 0 || reject_step(execution, "inserted code frees the program's stack");
}
