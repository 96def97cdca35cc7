// To patch code, a program rounds an address down to its page, and makes that writable. A compiler
// that runs in a program has no need to round, since it maps its own pages. So that is a sign in
// itself, by whatever way the address has come. It is found by a walk through each of the few
// functions that call mprotect, which follows no address but goes into short callees.
#include "worker/evidence/walk.h"

#include <sys/mman.h>

#include "worker/ir/target.h"

enum {
  BUDGET = 20000, // In instructions.
  MOST_NOTES = 256,
  MOST_GRANTS = 32,
  LONGEST_ROUNDING = 3, // In steps.
  PAGE = 4096,
};

// What pages may be used for, as bits of a set.
enum {
  LOCKED = 1,
  DATA = 2,
  CODE = 4,
  OPEN_CODE = 8,
  UNKNOWN_ACCESS = 16,
};

// Values are given by their identities.
struct rounding {
  uint64_t result;
  uint64_t source;
  bool is_optional; // A remainder is taken away, which a path may leave out where it is zero.
};

// What one call of mprotect may make of one address's pages.
struct grant {
  uint64_t call;
  uint64_t pages;
  unsigned accesses;
};

// The first two lists are rings.
struct patching {
  struct rounding roundings[MOST_NOTES];
  uint64_t written[MOST_NOTES]; // Pointers that were stored through.
  struct grant grants[MOST_GRANTS];
  size_t rounding_count;
  size_t written_count;
  size_t grant_count;
};

// One less than a page is added first. Its size may be known only at run time.
static bool is_to_be_rounded_up(const struct value *value) {
  return value->offset == -1 ? value->flags & IS_VARIED : !((value->offset + 1) % PAGE);
}

// Nobody rounds up to reach a function, and the stack and variables hold none.
static bool may_be_in_code(struct walk *walk, const struct value *value) {
  struct value stack_pointer = state_get(&walk->state, walk->hooks->stack_pointer);
  if (is_plain(value, VALUE_ADDRESS) && !is_code_address(walk->input, value->origin))
    return false;
  return is_number(value) ||
         (!is_to_be_rounded_up(value) && identity_of(value) != identity_of(&stack_pointer));
}

static void note_rounding(struct patching *patching, const struct value *result,
                          const struct value *source, bool is_optional) {
  struct rounding new = {identity_of(result), identity_of(source), is_optional};
  bool is_needless = is_number(source);
  for (size_t i = 0; i < min_u64(patching->rounding_count, MOST_NOTES); i++)
    is_needless |=
        patching->roundings[i].result == new.result && patching->roundings[i].source == new.source;
  if (!is_needless)
    patching->roundings[patching->rounding_count++ % MOST_NOTES] = new;
}

// A result that other walks would take for one of its operands must be told from that here.
static struct value derived_from(const struct value *left, const struct value *right) {
  return (struct value){.origin = mix(identity_of(left), identity_of(right))};
}

// A remainder may be taken away by negating and adding it.
static void note_sum(struct walk *walk, const struct step *step, struct value *result) {
  struct value left = state_get(&walk->state, step->base);
  struct value right = state_get(&walk->state, step->index);
  const struct value *pointer = left.flags & IS_SUBTRACTED ? &right : &left;
  if ((left.flags | right.flags) & IS_SUBTRACTED && may_be_in_code(walk, pointer)) {
    *result = derived_from(&left, &right);
    note_rounding(walk->patching, result, pointer, true);
  } else if (result->kind == VALUE_UNKNOWN && !is_number(&left) && !is_number(&right)) {
    result->flags |= IS_VARIED;
    result->offset = (int64_t)left.offset + right.offset + step->offset == -1 ? -1 : 0;
  }
}

static bool is_zero(const struct value *value) {
  return is_number(value) && !amount_of(value);
}

static bool is_negation(struct walk *walk, const struct step *step, const struct value *result) {
  if (step->kind != STEP_DIFFERENCE || is_number(result))
    return false;
  struct value left = state_get(&walk->state, step->base);
  return step->base == STEP_NOTHING || is_zero(&left);
}

void note_patcher_step(struct walk *walk, const struct step *step, struct value *result) {
  if (step->size < WORD) // It is an offset, rather than an address.
    return;
  if (is_negation(walk, step, result)) {
    result->flags |= IS_SUBTRACTED;
    return;
  }
  if (step->base == STEP_NOTHING)
    return;
  if (step->kind == STEP_SUM && step->index != STEP_NOTHING)
    note_sum(walk, step, result);
  if (step->kind != STEP_MASK && step->kind != STEP_DIFFERENCE)
    return;
  struct value left = state_get(&walk->state, step->base);
  struct value right = state_get(&walk->state, step->index);
  if (step->kind == STEP_DIFFERENCE && is_number(&right))
    return;
  // A loop over pages starts with none of them added.
  if (step->kind == STEP_MASK && (is_zero(&left) || is_zero(&right))) {
    *result = (struct value){.kind = VALUE_NUMBER};
    return;
  }
  *result = derived_from(&left, &right);
  if (!may_be_in_code(walk, &left) || !may_be_in_code(walk, &right))
    return;
  note_rounding(walk->patching, result, &left, step->kind == STEP_DIFFERENCE);
  if (step->kind == STEP_MASK)
    note_rounding(walk->patching, result, &right, false);
}

void note_patcher_write(struct walk *walk, const struct value *pointer) {
  struct patching *patching = walk->patching;
  struct value stack_pointer = state_get(&walk->state, walk->hooks->stack_pointer);
  if (identity_of(pointer) != identity_of(&stack_pointer))
    patching->written[patching->written_count++ % MOST_NOTES] = identity_of(pointer);
}

// A variable counts for its first value too. Whoever asks for PROT_GROWSDOWN means the stack.
static unsigned accesses_of(const struct input *input, const struct value *access) {
  bool is_variable =
      access->kind == VALUE_ADDRESS && access->form == FORM_CONTENT && !access->stride;
  uint64_t bits = is_variable ? (uint64_t)number_at(input, loaded_from(access), access->width)
                              : amount_of(access);
  if (is_variable ? !(bits & PROT_EXEC) : !is_number(access))
    return UNKNOWN_ACCESS;
  if (bits > UINT8_MAX || !(bits & (PROT_WRITE | PROT_EXEC)))
    return LOCKED;
  return !(bits & PROT_EXEC) ? DATA : bits & PROT_WRITE ? OPEN_CODE : CODE;
}

void note_access_change(struct walk *walk, struct value pages, struct value access) {
  struct patching *patching = walk->patching;
  struct grant new = {state_context(&walk->state, walk->state.address), identity_of(&pages), 0};
  struct grant *grant = patching->grants;
  const struct grant *end = grant + patching->grant_count;
  while (grant < end && (grant->call != new.call || grant->pages != new.pages))
    grant++;
  if (grant == patching->grants + MOST_GRANTS)
    return;
  if (grant == end)
    patching->grants[patching->grant_count++] = new;
  grant->accesses |= accesses_of(walk->input, &access);
}

static uint64_t sign_access(uint64_t where, const struct value *value) {
  bool may_be_access = is_number(value) && amount_of(value) > PROT_READ &&
                       amount_of(value) <= (PROT_READ | PROT_WRITE | PROT_EXEC);
  return may_be_access ? mix(mix(amount_of(value), 0), where) : 0;
}

uint64_t patcher_signature(const struct state *state) {
  uint64_t signature = 0;
  for (register_set left = state->known & MACHINE_REGISTERS; left; left &= left - 1)
    signature += sign_access(left & -left, &state->values[__builtin_ctzll(left)]);
  each_cell (cell, state)
    signature += sign_access(cell->place, &cell->value);
  return signature;
}

static bool is_rounded(const struct patching *patching, uint64_t value) {
  for (size_t i = 0; i < min_u64(patching->rounding_count, MOST_NOTES); i++) {
    const struct rounding *rounding = &patching->roundings[i];
    if (rounding->result == value || (rounding->is_optional && rounding->source == value))
      return true;
  }
  return false;
}

static bool is_written_through(const struct patching *patching, uint64_t value) {
  for (size_t i = 0; i < min_u64(patching->written_count, MOST_NOTES); i++)
    if (patching->written[i] == value)
      return true;
  return false;
}

// Whether such a pointer gives the value, by one to so many steps of rounding.
static bool comes_from_written(const struct patching *patching, uint64_t value, unsigned steps) {
  for (size_t i = 0; steps && i < min_u64(patching->rounding_count, MOST_NOTES); i++) {
    const struct rounding *rounding = &patching->roundings[i];
    if (rounding->result == value && (is_written_through(patching, rounding->source) ||
                                      comes_from_written(patching, rounding->source, steps - 1)))
      return true;
  }
  return false;
}

// Where no page may be both at once, a patcher makes it writable and then executable again.
static bool restores_code(const struct patching *patching) {
  for (size_t i = 0; i < patching->grant_count; i++)
    if (patching->grants[i].accesses & CODE && is_rounded(patching, patching->grants[i].pages))
      return true;
  return false;
}

// A call that may also take away the right to execute is as likely part of a general memory
// manager, and so is one that is told what to ask for. Those count only if the address is written.
static bool opens_code(const struct patching *patching, const struct grant *grant) {
  unsigned accesses = grant->accesses;
  if (accesses & OPEN_CODE && !(accesses & (DATA | LOCKED)))
    return is_rounded(patching, grant->pages);
  return (accesses & (OPEN_CODE | UNKNOWN_ACCESS) ||
          (accesses & DATA && restores_code(patching))) &&
         comes_from_written(patching, grant->pages, LONGEST_ROUNDING);
}

bool patches_code(struct flow *flow, uint64_t function) {
  struct patching patching;
  patching.rounding_count = patching.written_count = patching.grant_count = 0;
  struct walk *walk = walk_start(flow, 0, function, BUDGET);
  walk->patching = &patching;
  walk_run(walk);
  walk->patching = NULL;
  for (size_t i = 0; i < patching.grant_count; i++)
    if (opens_code(&patching, &patching.grants[i]))
      return true;
  return false;
}
