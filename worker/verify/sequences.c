// Runs that are no plain copies are executed symbolically. A run may do what its original
// instruction does, exactly once; add one to counters; and overwrite dead registers. It must leave
// the stack as it was, and keep out of the red zone. How it is spelled does not matter.
#include "worker/verify/execution.h"

enum {
  COUNTER_SIZE = sizeof(uint64_t),
};

static bool count(struct execution *execution, const struct meaning *meaning) {
  const struct section *counters = execution->check->verifier->counters;
  struct content address = meaning_address(execution, meaning);
  if (execution->run->kind != RUN_COUNTER || !counters || address.kind != CONTENT_CONSTANT ||
      address.number % COUNTER_SIZE ||
      address.number - counters->header.sh_addr >= counters->header.sh_size)
    return reject_meaning(execution, "inserted code touches memory that is no counter");
  if (meaning->kind == MEANS_LOAD) {
    load_register(execution, meaning);
    return true;
  }
  struct content stored = register_value(execution, meaning->second);
  if (meaning->kind == MEANS_STORE &&
      (stored.kind != CONTENT_LOADED || stored.number != address.number || stored.added != 1))
    return reject_meaning(execution, "a counter is not raised by one");
  spoil_register(execution, meaning->kind == MEANS_STORE ? meaning->result : MEANING_FLAGS);
  return true;
}

static bool branch(struct execution *execution, const struct meaning *meaning) {
  // An atomic counter tries again until its store succeeds.
  if (execution->run->kind == RUN_COUNTER && meaning->value >= execution->run->address &&
      meaning->value < execution->at.is.address)
    return true;
  if (execution->original.is.kind != KIND_BRANCH)
    return execute_guard(execution, meaning);
  enum branch_relation relation =
      execution->check->target->relate_branches(&execution->original, &execution->at);
  if (relation == BRANCHES_DIFFER || execution->written)
    return reject_meaning(execution, "the condition is not that of %#" PRIx64,
                          execution->run->original);
  if (execution->is_taken == (relation == BRANCHES_AGREE))
    execution->next = meaning->value;
  return mark_original_done(execution, MEANING_NO_REGISTER);
}

// Where the original goes on once this run is over.
static uint64_t successor(const struct execution *execution) {
  const struct instruction *original = &execution->original.is;
  if (is_inserted(execution->run))
    return execution->run->original;
  return execution->is_taken ? original->target : after(&execution->original);
}

static struct content destination_of(const struct execution *execution,
                                     const struct meaning *meaning) {
  struct content address = meaning_address(execution, meaning);
  return meaning->is_indirect ? loaded_from(address) : address;
}

static bool values_equal(struct content a, struct content b) {
  return a.kind == b.kind && a.kind != CONTENT_UNKNOWN && a.number == b.number &&
         a.added == b.added;
}

struct content execute_stub(struct execution *stub, uint64_t address) {
  struct meaning meaning;
  address = skip_idle_code(stub->check, address);
  do {
    struct decoded decoded = decode_old(stub->check, address);
    address = after(&decoded);
    meaning = lift(stub->check, &decoded);
    if (meaning.kind == MEANS_ADDRESS)
      assign_register(stub, meaning.result, meaning_address(stub, &meaning));
    else if (meaning.kind == MEANS_LOAD)
      load_register(stub, &meaning);
  } while (meaning.kind == MEANS_ADDRESS || meaning.kind == MEANS_LOAD);
  return meaning.kind == MEANS_JUMP ? destination_of(stub, &meaning)
                                    : (struct content){.kind = CONTENT_UNKNOWN};
}

// The PLT stub at `address` goes through the same slot, and leaves the same in every register,
// since a lazy resolver may look at those.
static bool check_stub(struct execution *execution, struct content destination, uint64_t address) {
  struct execution stub = {.check = execution->check};
  bool same = values_equal(destination, execute_stub(&stub, address));
  for (uint8_t number = 0; number <= MEANING_FLAGS; number++)
    same &= values_equal(register_value(execution, number), register_value(&stub, number));
  execution->written = 0;
  return same || reject_meaning(execution, "the run does not do what its PLT stub does");
}

static bool call(struct execution *execution, const struct meaning *meaning) {
  struct check *check = execution->check;
  const struct decoded *original = &execution->original;
  uint64_t expected = original->is.target;
  struct content callee = destination_of(execution, meaning);
  if (original->is.kind != KIND_CALL)
    return reject_meaning(execution, "inserted code makes a call that the original does not");
  if (!(callee.kind == CONTENT_CONSTANT
            ? check_arrival(check, execution->at.is.address, callee.number, expected)
            : check_stub(execution, callee, expected)) ||
      !check_resumable(execution, expected, check->target->link_register))
    return false;
  execution->written = 0;
  return check_call_site(check, &execution->at, original) &&
         mark_original_done(execution, MEANING_NO_REGISTER);
}

static bool jump(struct execution *execution, const struct meaning *meaning) {
  struct content destination = destination_of(execution, meaning);
  execution->next = destination.number;
  execution->has_left = destination.kind != CONTENT_CONSTANT;
  if (execution->has_left && execution->run->inlined_at)
    return reject_meaning(execution, "inlined code jumps to another function");
  return !execution->has_left || (check_stub(execution, destination, successor(execution)) &&
                                  check_resumable(execution, successor(execution), 0));
}

static bool execute_meaning(struct execution *execution, const struct meaning *meaning) {
  uint8_t stack = execution->check->target->stack_register;
  switch (meaning->kind) {
  case MEANS_NOTHING:
    return true;
  case MEANS_ADDRESS:
    if (meaning->result == stack && meaning->first == stack)
      return move_stack(execution, meaning);
    assign_register(execution, meaning->result, meaning_address(execution, meaning));
    return true;
  case MEANS_NUMBER: // check_restored() holds it to the original's.
    if (execution->run->kind != RUN_RESTORE)
      break;
    execution->results |= REGISTER_BIT(meaning->result);
    return true;
  case MEANS_PUSH:
  case MEANS_POP:
    return move_stack(execution, meaning);
  case MEANS_LOAD:
    if (execution->run->kind == RUN_COUNTER)
      return count(execution, meaning);
    load_register(execution, meaning);
    return true;
  case MEANS_STORE:
  case MEANS_INCREMENT:
    return count(execution, meaning);
  case MEANS_COMPARE:
    execution->comparison =
        register_is_intact(execution, meaning->first) ? *meaning : (struct meaning){0};
    execution->compared_with = meaning_address(
        execution, &(struct meaning){.first = meaning->second, .value = meaning->value});
    spoil_register(execution, MEANING_FLAGS);
    return true;
  case MEANS_TABLE_LOAD:
    return execute_table_load(execution, meaning);
  case MEANS_SUM: // check_table() has held it to the original's.
    if (execution->check->pending_sum == execution->at.is.address)
      return mark_original_done(execution, meaning->result);
    break;
  case MEANS_BRANCH:
    return branch(execution, meaning);
  case MEANS_JUMP:
    return jump(execution, meaning);
  case MEANS_CALL:
    return call(execution, meaning);
  case MEANS_UNKNOWN:
    break;
  }
  return reject_meaning(execution, "inserted code has an instruction of unknown meaning");
}

static bool is_literal_load(struct execution *execution, uint8_t *result) {
  const struct verify_target *target = execution->check->target;
  if (execution->original.is.use != USE_MEMORY || !target->match_literal_load)
    return false;
  uint8_t base = target->match_literal_load(&execution->original, &execution->at, result);
  struct content address = register_value(execution, base);
  return base != MEANING_NO_REGISTER && address.kind == CONTENT_CONSTANT &&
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
  decode_new_into(check, execution->next, &execution->at);
  execution->next = after(&execution->at);
  if (execution->next > run->address + run->size)
    return reject_meaning(execution, "a run ends inside an instruction");
  if (!(is_inserted(run) ? check_passing_state : check_unwind_state)(
          check, execution->at.is.address, run->original, execution->depth))
    return false;
  uint8_t result = MEANING_NO_REGISTER;
  execution->has_left = is_original_jump(execution);
  if (execution->has_left || is_literal_load(execution, &result))
    return mark_original_done(execution, result);
  struct meaning meaning = lift(check, &execution->at);
  return execute_meaning(execution, &meaning);
}

// An address is formed by whatever leaves it in the right register.
static bool form_address(struct execution *execution) {
  struct meaning original = lift(execution->check, &execution->original);
  struct content value = register_value(execution, original.result);
  if (original.kind != MEANS_ADDRESS || original.first != MEANING_NO_REGISTER ||
      value.kind != CONTENT_CONSTANT || value.number != original.value)
    return reject_meaning(execution, "the run does not do what %#" PRIx64 " does",
                          execution->run->original);
  return mark_original_done(execution, original.result);
}

// The register of a dispatch gets the original's target back, which is where the run leads.
static void note_restored(struct execution *execution) {
  for (uint8_t number = 0; number < GENERAL_REGISTERS; number++) {
    struct content value = register_value(execution, number);
    if (value.kind == CONTENT_CONSTANT && value.number == execution->run->original)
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
    return execution->original.is.kind != KIND_INDIRECT_JUMP ||
           check_barrier(check, &execution->original, run->address + run->size);
  if (run->kind == RUN_RESTORE)
    note_restored(execution);
  uint64_t expected = successor(execution);
  uint64_t offset = expected - check->function->original;
  bool leaves = offset >= check->function->original_size && !run->inlined_at;
  if (!check_resumable(execution, expected, leaves ? check->target->linkage_scratch : 0) ||
      (execution->is_taken && !check_not_overwritten(check, run->address, expected, false)))
    return false;
  // The surplus entries of a clone are never used, and may lead anywhere in other functions.
  if (is_inserted(run) && !run->inlined_at && execution->next == expected &&
      offset > check->function->original_size)
    return check_possible_case(check, run->address, expected);
  return check_arrival(check, execution->at.is.address, execution->next, expected);
}

// Clearing the whole state would take longer than most runs do. Its arrays are set as they are
// used.
static bool execute(struct execution *execution, bool is_taken) {
  const struct run *run = execution->run;
  execution->is_taken = is_taken;
  execution->next = run->address;
  execution->has_done_original = execution->has_left = false;
  execution->written = execution->results = 0;
  execution->comparison = (struct meaning){0};
  execution->compared_with = (struct content){0};
  execution->depth = 0;
  execution->push_count = 0;
  do {
    if (!execute_instruction(execution))
      return false;
  } while (!execution->has_left && execution->next > execution->at.is.address &&
           execution->next < run->address + run->size);
  return finish(execution);
}

bool check_sequence(struct check *check, const struct run *run) {
  struct execution execution;
  execution.check = check;
  execution.run = run;
  if (is_inserted(run))
    execution.original = (struct decoded){.is.kind = KIND_INVALID};
  else
    decode_old_into(check, run->original, &execution.original);
  enum instruction_kind kind = execution.original.is.kind;
  return execute(&execution, kind == KIND_JUMP) &&
         (kind != KIND_BRANCH || execute(&execution, true));
}
