// Runs that are no plain copies are executed symbolically. A run may do what its original
// instruction does, exactly once; add one to counters; and overwrite dead registers. It must leave
// the stack as it was, and keep out of the red zone. How it is spelled does not matter.
#include "worker/verify/check.h"

enum {
  MOST_PUSHES = 4,
  COUNTER_SIZE = sizeof(uint64_t),
};

struct value {
  enum {
    VALUE_ON_ENTRY,
    VALUE_CONSTANT,
    VALUE_COUNT,
    VALUE_UNKNOWN
  } kind;
  uint64_t number; // The register that held it on entry, the constant, or the counter's address.
  uint64_t added;  // To the count.
};

struct push {
  int64_t depth;
  struct value values[2];
};

struct execution {
  struct check *check;
  const struct run *run;
  struct decoded original; // KIND_INVALID for a run that stands for no instruction.
  bool is_taken;           // The outcome of the original branch that is being followed.

  struct decoded at;
  uint64_t next;
  bool has_done_original;
  bool has_left;

  uint64_t written;     // Which of `values` are set.
  register_set results; // Registers that the original instruction sets too.
  struct step comparison;
  struct value compared_with;
  int64_t depth;
  size_t push_count;
  struct value values[STEP_FLAGS + 1];
  struct push pushes[MOST_PUSHES];
};

#define reject_step(execution, ...)                                                                \
  reject((execution)->check, (execution)->at.is.address, __VA_ARGS__)

static struct value value_of(const struct execution *execution, uint8_t number) {
  if (number == STEP_NO_REGISTER)
    return (struct value){.kind = VALUE_CONSTANT};
  return execution->written >> number & 1 ? execution->values[number]
                                          : (struct value){VALUE_ON_ENTRY, .number = number};
}

static void assign(struct execution *execution, uint8_t number, struct value value) {
  if (number == STEP_NO_REGISTER)
    return;
  execution->values[number] = value;
  execution->written |= UINT64_C(1) << number;
}

static void spoil(struct execution *execution, uint8_t number) {
  assign(execution, number, (struct value){.kind = VALUE_UNKNOWN});
}

static bool is_intact(const struct execution *execution, uint8_t number) {
  struct value value = value_of(execution, number);
  return value.kind == VALUE_ON_ENTRY && value.number == number;
}

static register_set changed_registers(const struct execution *execution) {
  register_set changed = 0;
  for (uint64_t left = execution->written; left; left &= left - 1) {
    uint8_t number = (uint8_t)__builtin_ctzll(left);
    if (!is_intact(execution, number))
      changed |= REGISTER_BIT(number == STEP_FLAGS ? FLAGS_REGISTER : number);
  }
  return changed & ~execution->results;
}

static struct value address_of(const struct execution *execution, const struct step *step) {
  struct value value = value_of(execution, step->first);
  if (value.kind == VALUE_CONSTANT)
    value.number += step->value;
  else if (value.kind == VALUE_COUNT)
    value.added += step->value;
  else if (step->value)
    value.kind = VALUE_UNKNOWN;
  return value;
}

// The original instruction is done here, and sets register `result`.
static bool do_original(struct execution *execution, uint8_t result) {
  if (execution->has_done_original || execution->original.is.kind == KIND_INVALID)
    return reject_step(execution, "inserted code does something that the original does not");
  execution->has_done_original = true;
  if (result != STEP_NO_REGISTER) {
    execution->results |= REGISTER_BIT(result);
    assign(execution, result, (struct value){VALUE_ON_ENTRY, .number = result});
  }
  return true;
}

// The original goes on at `resume`, and finds all that it needs but for `excused` registers.
static bool check_state(struct execution *execution, uint64_t resume, register_set excused) {
  register_set changed = changed_registers(execution) & ~excused;
  if (execution->depth || changed & REGISTER_BIT(execution->check->target->stack_register))
    return reject_step(execution, "inserted code leaves the stack pointer changed");
  return !changed || check_dead(execution->check, execution->at.is.address, changed, resume);
}

static bool move_stack(struct execution *execution, const struct step *step) {
  if (step->kind == STEP_ADDRESS) {
    execution->depth -= (int64_t)step->value;
  } else if (step->kind == STEP_PUSH) {
    if (execution->depth < execution->check->target->red_zone ||
        execution->push_count == MOST_PUSHES)
      return reject_step(execution, "inserted code overwrites the program's stack");
    execution->depth += (int64_t)step->value;
    execution->pushes[execution->push_count++] = (struct push){
        execution->depth, {value_of(execution, step->first), value_of(execution, step->second)}};
  } else {
    const struct push *top =
        execution->push_count ? &execution->pushes[--execution->push_count] : NULL;
    if (!top || top->depth != execution->depth)
      return reject_step(execution, "inserted code pops what it did not push");
    assign(execution, step->first, top->values[0]);
    assign(execution, step->second, top->values[1]);
    execution->depth -= (int64_t)step->value;
  }
  return execution->depth >= 0 || reject_step(execution, "inserted code frees the program's stack");
}

static bool count(struct execution *execution, const struct step *step) {
  const struct section *counters = execution->check->verifier->counters;
  struct value address = address_of(execution, step);
  if (execution->run->kind != RUN_COUNTER || !counters || address.kind != VALUE_CONSTANT ||
      address.number % COUNTER_SIZE ||
      address.number - counters->header.sh_addr >= counters->header.sh_size)
    return reject_step(execution, "inserted code touches memory that is no counter");
  if (step->kind == STEP_LOAD) {
    assign(execution, step->result, (struct value){VALUE_COUNT, .number = address.number});
    return true;
  }
  struct value stored = value_of(execution, step->second);
  if (step->kind == STEP_STORE &&
      (stored.kind != VALUE_COUNT || stored.number != address.number || stored.added != 1))
    return reject_step(execution, "a counter is not raised by one");
  spoil(execution, step->kind == STEP_STORE ? step->result : STEP_FLAGS);
  return true;
}

static const struct mapped_clone *clone_of(const struct execution *execution) {
  const clone_vector *clones = &execution->check->clones;
  size_t index = vector_lower_bound(clones, execution->run->original);
  if (execution->run->kind != RUN_DISPATCH || index == clones->count ||
      clones->items[index].load != execution->run->original)
    return NULL;
  return &clones->items[index];
}

static bool is_right_guard(const struct execution *execution, const struct mapped_clone *clone,
                           enum step_condition condition) {
  const struct step *comparison = &execution->comparison;
  struct step load = lift(execution->check, &execution->original);
  struct value limit = execution->compared_with;
  if (comparison->kind != STEP_COMPARE || limit.kind != VALUE_CONSTANT)
    return false;
  if (condition == WHEN_NOT_BELOW)
    return comparison->first == load.second && comparison->size >= load.index_size &&
           limit.number <= clone->count;
  return condition == WHEN_NOT_EQUAL && comparison->first == load.first &&
         comparison->size == sizeof(uint64_t) && limit.number + load.value == clone->table;
}

// A guard that fails starts the dispatch again in old code, and must not be sent back from there.
static bool guard(struct execution *execution, const struct step *step) {
  struct check *check = execution->check;
  const struct mapped_clone *clone = clone_of(execution);
  if (!clone || execution->has_done_original || !is_right_guard(execution, clone, step->condition))
    return reject_step(execution, "a guard does not test what the cloned table needs");
  struct decoded detour = decode_new(check, step->value);
  bool is_detour = step->value >= check->verifier->new_start && detour.is.kind == KIND_JUMP;
  if ((is_detour ? detour.is.target : step->value) != clone->load || patch_over(check, clone->load))
    return reject_step(execution, "a guard does not lead to the original dispatch");
  return check_state(execution, clone->load, 0);
}

static bool load_from_table(struct execution *execution, const struct step *step) {
  struct table_access access = {clone_of(execution), lift(execution->check, &execution->original),
                                *step, after(&execution->original),
                                execution->run->address + execution->run->size};
  const struct step *old = &access.old_load;
  if (!access.clone || old->kind != STEP_TABLE_LOAD || old->result != step->result ||
      old->second != step->second || !is_intact(execution, step->second) ||
      old->index_size != step->index_size || old->is_index_signed != step->is_index_signed ||
      (old->first == STEP_NO_REGISTER && old->value != access.clone->table))
    return reject_step(execution, "the load is not that of the original dispatch");
  struct value base = value_of(execution, step->first);
  if (base.kind == VALUE_ON_ENTRY && base.number == old->first)
    base = (struct value){VALUE_CONSTANT, .number = access.clone->table - old->value};
  if (base.kind != VALUE_CONSTANT ||
      base.number + step->value != execution->check->function->tables + access.clone->offset)
    return reject_step(execution, "the load does not read the cloned table");
  execution->has_left = step->result == STEP_NO_REGISTER;
  return do_original(execution, step->result) && check_table(execution->check, &access) &&
         (!execution->has_left ||
          check_state(execution, after(&execution->original), ALL_REGISTERS));
}

static bool branch(struct execution *execution, const struct step *step) {
  // An atomic counter tries again until its store succeeds.
  if (execution->run->kind == RUN_COUNTER && step->value >= execution->run->address &&
      step->value < execution->at.is.address)
    return true;
  if (execution->original.is.kind != KIND_BRANCH)
    return guard(execution, step);
  enum branch_relation relation =
      execution->check->target->relate_branches(&execution->original, &execution->at);
  if (relation == BRANCHES_DIFFER || execution->written)
    return reject_step(execution, "the condition is not that of %#" PRIx64,
                       execution->run->original);
  if (execution->is_taken == (relation == BRANCHES_AGREE))
    execution->next = step->value;
  return do_original(execution, STEP_NO_REGISTER);
}

// Where the original goes on once this run is over.
static uint64_t successor(const struct execution *execution) {
  const struct instruction *original = &execution->original.is;
  if (is_inserted(execution->run))
    return execution->run->original;
  return execution->is_taken ? original->target : after(&execution->original);
}

// Going through `slot` is what the PLT stub at `expected` does.
static bool check_slot(struct execution *execution, uint64_t slot, uint64_t expected) {
  struct decoded stub = decode_old(execution->check, skip_idle_code(execution->check, expected));
  struct step jump = lift(execution->check, &stub);
  if (jump.kind != STEP_JUMP || !jump.is_indirect || jump.first != STEP_NO_REGISTER ||
      jump.value != slot)
    return reject_step(execution, "%#" PRIx64 " does not jump through that slot", expected);
  return true;
}

static bool call(struct execution *execution, const struct step *step) {
  struct check *check = execution->check;
  const struct decoded *original = &execution->original;
  struct value callee = address_of(execution, step);
  if (original->is.kind != KIND_CALL || callee.kind != VALUE_CONSTANT)
    return reject_step(execution, "inserted code makes a call that the original does not");
  if (!check_state(execution, original->is.target, check->target->link_register) ||
      !check_call_site(check, &execution->at, original))
    return false;
  execution->written = 0;
  return do_original(execution, STEP_NO_REGISTER) &&
         (step->is_indirect
              ? check_slot(execution, callee.number, original->is.target)
              : check_arrival(check, execution->at.is.address, callee.number, original->is.target));
}

static bool jump(struct execution *execution, const struct step *step) {
  struct value destination = address_of(execution, step);
  if (destination.kind != VALUE_CONSTANT)
    return reject_step(execution, "inserted code jumps to an unknown place");
  execution->next = destination.number;
  execution->has_left = step->is_indirect;
  return !step->is_indirect || (check_slot(execution, destination.number, successor(execution)) &&
                                check_state(execution, successor(execution), 0));
}

static bool execute_step(struct execution *execution, const struct step *step) {
  uint8_t stack = execution->check->target->stack_register;
  switch (step->kind) {
  case STEP_NOTHING:
    return true;
  case STEP_ADDRESS:
    if (step->result == stack && step->first == stack)
      return move_stack(execution, step);
    assign(execution, step->result, address_of(execution, step));
    return true;
  case STEP_PUSH:
  case STEP_POP:
    return move_stack(execution, step);
  case STEP_LOAD:
  case STEP_STORE:
  case STEP_INCREMENT:
    return count(execution, step);
  case STEP_COMPARE:
    execution->comparison = is_intact(execution, step->first) ? *step : (struct step){0};
    execution->compared_with =
        address_of(execution, &(struct step){.first = step->second, .value = step->value});
    spoil(execution, STEP_FLAGS);
    return true;
  case STEP_TABLE_LOAD:
    return load_from_table(execution, step);
  case STEP_SUM: // check_table() has held it to the original's.
    if (execution->check->pending_sum == execution->at.is.address)
      return do_original(execution, step->result);
    break;
  case STEP_BRANCH:
    return branch(execution, step);
  case STEP_JUMP:
    return jump(execution, step);
  case STEP_CALL:
    return call(execution, step);
  case STEP_UNKNOWN:
    break;
  }
  return reject_step(execution, "inserted code has an instruction of unknown meaning");
}

static bool is_literal_load(struct execution *execution, uint8_t *result) {
  const struct verify_target *target = execution->check->target;
  if (execution->original.is.use != USE_MEMORY || !target->match_literal_load)
    return false;
  uint8_t base = target->match_literal_load(&execution->original, &execution->at, result);
  struct value address = value_of(execution, base);
  return base != STEP_NO_REGISTER && address.kind == VALUE_CONSTANT &&
         address.number == execution->original.is.target;
}

static bool is_original_jump(const struct execution *execution) {
  const struct decoded *original = &execution->original;
  return original->is.kind == KIND_INDIRECT_JUMP && original->is.use == USE_NONE &&
         !execution->written && !execution->depth && original->is.size == execution->at.is.size &&
         !memcmp(original->code, execution->at.code, original->is.size);
}

static bool execute_instruction(struct execution *execution) {
  struct check *check = execution->check;
  const struct run *run = execution->run;
  execution->at = decode_new(check, execution->next);
  execution->next = after(&execution->at);
  if (execution->next > run->address + run->size)
    return reject_step(execution, "a run ends inside an instruction");
  if (!(is_inserted(run) ? check_passing_state : check_unwind_state)(
          check, execution->at.is.address, run->original, execution->depth))
    return false;
  uint8_t result = STEP_NO_REGISTER;
  execution->has_left = is_original_jump(execution);
  if (execution->has_left || is_literal_load(execution, &result))
    return do_original(execution, result);
  struct step step = lift(check, &execution->at);
  return execute_step(execution, &step);
}

// An address is formed by whatever leaves it in the right register.
static bool form_address(struct execution *execution) {
  struct step original = lift(execution->check, &execution->original);
  struct value value = value_of(execution, original.result);
  if (original.kind != STEP_ADDRESS || original.first != STEP_NO_REGISTER ||
      value.kind != VALUE_CONSTANT)
    return reject_step(execution, "the run does not do what %#" PRIx64 " does",
                       execution->run->original);
  return check_pointer(execution->check, execution->run->address, value.number, original.value) &&
         do_original(execution, original.result);
}

// The register of a dispatch gets the original's target back, which is where the run leads.
static void note_restored(struct execution *execution) {
  for (uint8_t number = 0; number < GENERAL_REGISTERS; number++) {
    struct value value = value_of(execution, number);
    if (value.kind == VALUE_CONSTANT && value.number == execution->run->original)
      execution->results |= REGISTER_BIT(number);
  }
  execution->check->restored_registers |= execution->results;
}

static bool finish(struct execution *execution) {
  struct check *check = execution->check;
  const struct run *run = execution->run;
  bool needs_original = !is_inserted(run) && execution->original.is.kind != KIND_JUMP;
  if (needs_original && !execution->has_done_original && !form_address(execution))
    return false;
  if (execution->has_left)
    return true;
  if (run->kind == RUN_RESTORE)
    note_restored(execution);
  uint64_t expected = successor(execution);
  uint64_t offset = expected - check->function->original;
  bool leaves = offset >= check->function->original_size;
  if (!check_state(execution, expected, leaves ? check->target->linkage_scratch : 0) ||
      (execution->is_taken && !check_not_overwritten(check, run->address, expected, false)))
    return false;
  // The surplus entries of a clone are never used, and may lead anywhere in other functions.
  if (is_inserted(run) && execution->next == expected && offset > check->function->original_size)
    return true;
  return check_arrival(check, execution->at.is.address, execution->next, expected);
}

static bool execute(struct check *check, const struct run *run, const struct decoded *original,
                    bool is_taken) {
  struct execution execution;
  // The arrays are large, and are set as they are used.
  memset(&execution, 0, offsetof(struct execution, values));
  execution.check = check;
  execution.run = run;
  execution.original = *original;
  execution.is_taken = is_taken;
  execution.next = run->address;
  do {
    if (!execute_instruction(&execution))
      return false;
  } while (!execution.has_left && execution.next > execution.at.is.address &&
           execution.next < run->address + run->size);
  return finish(&execution);
}

bool check_sequence(struct check *check, const struct run *run) {
  struct decoded original = {.is.kind = KIND_INVALID};
  if (!is_inserted(run))
    original = decode_old(check, run->original);
  return execute(check, run, &original, original.is.kind == KIND_JUMP) &&
         (original.is.kind != KIND_BRANCH || execute(check, run, &original, true));
}
