// What each step does to the state, and which steps are uses of an address.
#include "worker/evidence/walk.h"

enum {
  LONGEST_UNROLLED_STEP = 64, // In bytes.
  DOUBT_OF_AN_ACCESS = 5,     // Any path makes some, while few call memcpy or mprotect.
  MOST_SUMMARIZED_USES = 48,
};

static bool is_same(const struct value *a, const struct value *b) {
  return a->origin == b->origin && a->offset == b->offset && a->field == b->field &&
         a->kind == b->kind && a->form == b->form && a->flags == b->flags &&
         a->cleared == b->cleared && a->is_nested == b->is_nested &&
         (!a->is_nested || a->member == b->member) && a->is_among_many == b->is_among_many;
}

// Tables are there to be read. Constant data matters if it is written, followed or not.
static bool matters(const struct walk *walk, enum use_kind kind, const struct value *pointer) {
  bool changes = kind == USED_TO_WRITE || kind == USED_TO_PROTECT;
  if (pointer->flags & (IS_DISTANCE | IS_SUBTRACTED) ||
      (pointer->flags & IS_ROUNDED && kind != USED_TO_PROTECT) ||
      (is_aligned(pointer) && (kind == USED_AS_BOUND || kind == USED_TO_MATCH)))
    return false;
  if (pointer->kind != (walk->depth ? VALUE_ARGUMENT : VALUE_ADDRESS))
    return false;
  return pointer->interest == INTEREST_CODE || (kind == USED_TO_ASSIGN && is_table(pointer)) ||
         (changes && (pointer->interest || is_plain(pointer, VALUE_ADDRESS)));
}

// Accesses near each other become one, or a helper's many fields would fill its summary.
static bool absorb(struct use *known, const struct use *use) {
  struct value same = use->pointer;
  same.offset = known->pointer.offset;
  if (known->kind != use->kind || !is_same(&known->pointer, &same) ||
      !is_same(&known->extent, &use->extent))
    return false;
  int64_t distance = (int64_t)use->pointer.offset - known->pointer.offset;
  if (use->extent.kind != VALUE_UNKNOWN || use->kind > USED_TO_WRITE)
    return !distance && known->size == use->size;
  if (distance < 0 || distance > (int64_t)known->size + WORD)
    return false;
  known->size = (uint32_t)max_u64(known->size, (uint64_t)distance + use->size);
  return true;
}

static bool is_shaky(const struct value *value) {
  return value->is_guessed || value->is_unsure;
}

void note_doubtful_use(struct walk *walk, struct use use) {
  if (!matters(walk, use.kind, &use.pointer) ||
      (use.pointer.flags & IS_MEMBER && use.kind == USED_TO_READ && use.size == WORD))
    return;
  if (use.needs_length && (use.extent.kind == VALUE_UNKNOWN || use.pointer.form != FORM_PLAIN))
    return;
  const struct state *state = &walk->state;
  use.place = state->entered && !state_is_eager(state) ? state->frames->call : state->address;
  use.is_remote |= state->entered || state->is_changed_by_callee || is_shaky(&use.pointer) ||
                   is_shaky(&use.extent);
  use.doubt = (uint16_t)(use.doubt + state->doubt);
  if (use.doubt > (walk->depth || walk->is_thorough ? 2 * MOST_DOUBT : MOST_DOUBT))
    return;
  use.extent = use.extent.kind == VALUE_UNKNOWN ? NO_EXTENT : use.extent;
  for (size_t i = 0; i < walk->uses.count; i++)
    if (absorb(&walk->uses.items[i], &use)) {
      walk->uses.items[i].doubt = (uint16_t)min_u64(walk->uses.items[i].doubt, use.doubt);
      walk->uses.items[i].is_remote &= use.is_remote;
      return;
    }
  if (walk->uses.count < (walk->depth ? MOST_SUMMARIZED_USES : MOST_USES))
    walk->uses.items[walk->uses.count++] = use;
}

void note_use(struct walk *walk, enum use_kind kind, struct value pointer, struct value extent,
              uint64_t size) {
  if (walk->patching && kind == USED_TO_WRITE)
    note_patcher_write(walk, &pointer);
  if (pointer.kind != VALUE_UNKNOWN)
    note_doubtful_use(walk, (struct use){.pointer = pointer,
                                         .extent = extent,
                                         .size = (uint32_t)min_u64(size, INT32_MAX),
                                         .kind = (uint8_t)kind});
}

static void note_span(struct state *state, const struct value *pointer, const struct value *added,
                      unsigned shift) {
  if (points_at_code(pointer) && !added->interest) {
    state->span = *added;
    state->span_shift = (uint8_t)shift;
  }
}

// The offset must go to the pointer, which may be either register.
static bool has_pointer_second(struct state *state, const struct step *step) {
  if (step->shift || step->base == STEP_NOTHING || step->index == STEP_NOTHING)
    return false;
  struct value base = state_get(state, step->base);
  struct value index = state_get(state, step->index);
  return base.kind == VALUE_UNKNOWN && is_plain(&index, VALUE_ADDRESS) && !index.flags;
}

static bool may_be_anchor(const struct input *input, const struct value *value) {
  return is_plain(value, VALUE_ADDRESS) && !value->interest && !(value->flags & ~IS_MOVED) &&
         !is_code_address(input, value->origin);
}

static struct value sum_of(struct walk *walk, const struct step *step) {
  bool is_swapped = has_pointer_second(&walk->state, step);
  const struct outlook *outlook = &walk->outlook;
  uint64_t named = address_named_by(walk->slots, step);
  struct value sum = value_of_constant(outlook, named, step->is_relative);
  sum.offset = (int32_t)((uint64_t)step->offset - named);
  if (step->base != STEP_NOTHING) {
    struct value base = state_get(&walk->state, is_swapped ? step->index : step->base);
    if (sum.kind != VALUE_NUMBER) {
      sum = value_sum(outlook, base, sum, 0);
      sum.stride = is_plain(&base, VALUE_UNKNOWN) ? base.stride : sum.stride;
    } else if (outlook->is_eager && may_be_anchor(walk->input, &base)) {
      sum = value_of_constant(outlook, amount_of(&base) + (uint64_t)step->offset, true);
    } else {
      sum = value_moved(outlook, base, step->offset);
      // To name a field is not to step through a table.
      if (step->kind != STEP_SUM && !(base.flags & IS_MOVED))
        sum.flags &= (uint8_t)~IS_MOVED;
    }
  }
  if (step->index == STEP_NOTHING)
    return sum;
  struct value index = state_get(&walk->state, is_swapped ? step->base : step->index);
  if (step->kind == STEP_SUM && !is_number(&index) && !is_number(&sum)) {
    note_span(&walk->state, &sum, &index, step->shift);
    note_span(&walk->state, &index, &sum, 0);
  }
  return add_index(walk, step, sum, index);
}

static void note_scan(struct walk *walk, struct value extent, unsigned size) {
  const struct state *state = &walk->state;
  note_doubtful_use(walk, (struct use){.pointer = state->scanned,
                                       .extent = extent,
                                       .size = size,
                                       .kind = state->scanned_use,
                                       .doubt = DOUBT_OF_AN_ACCESS});
}

static void assign(struct walk *walk, uint64_t address, struct value value) {
  note_doubtful_use(walk, (struct use){.pointer = value,
                                       .extent = {.origin = address, .kind = VALUE_ADDRESS},
                                       .kind = USED_TO_ASSIGN,
                                       .doubt = DOUBT_OF_AN_ACCESS});
}

static void assign_object(struct walk *walk, uint64_t variable, struct value object) {
  unsigned fields = is_plain(&object, VALUE_UNKNOWN) ? state_code_fields(&walk->state, &object) : 0;
  for (unsigned i = 0; fields >> i; i++)
    if (fields >> i & 1)
      assign(walk, object_of(variable) + (uint64_t)i * WORD, load_field(walk, object, i * WORD));
}

// Any element of an array stands for its first.
void note_assignment(struct walk *walk, const struct value *pointer, struct value value) {
  if (is_plain(pointer, VALUE_ADDRESS)) {
    assign(walk, amount_of(pointer), value);
    assign_object(walk, amount_of(pointer), value);
  } else if (points_at_code(&value) && (uint32_t)pointer->offset < FOLLOWED_FIELDS * WORD) {
    uint64_t variable = state_variable_holding(&walk->state, walk->outlook.slots, pointer);
    if (variable)
      assign(walk, object_of(variable) + (uint64_t)pointer->offset, value);
  }
}

// At a fixed address, each access of an unrolled loop has a displacement of its own.
static bool continues_scan(const struct value *scanned, const struct value *pointer) {
  return scanned->interest &&
         (identity_of(pointer) == identity_of(scanned) ||
          (is_plain(pointer, VALUE_ADDRESS) && is_plain(scanned, VALUE_ADDRESS) &&
           pointer->offset < 0 && pointer->offset == scanned->offset &&
           pointer->origin - scanned->origin < LONGEST_UNROLLED_STEP));
}

// A summary cannot tell a table that it is passed from a vtable, which is only called through.
static bool may_be_vtable(const struct value *value) {
  return value->interest == INTEREST_TABLE && value->kind != VALUE_ADDRESS;
}

static void access(struct walk *walk, const struct step *step) {
  struct state *state = &walk->state;
  struct value pointer = sum_of(walk, step);
  enum use_kind kind = step->kind == STEP_LOAD ? USED_TO_READ : USED_TO_WRITE;
  if (walk->patching && kind == USED_TO_WRITE)
    note_patcher_write(walk, &pointer);
  if (pointer.kind != VALUE_UNKNOWN)
    note_doubtful_use(walk, (struct use){.pointer = pointer,
                                         .size = step->size,
                                         .is_by_words = step->size >= WORD,
                                         .kind = (uint8_t)kind,
                                         .doubt = DOUBT_OF_AN_ACCESS});
  if (points_at_code(&pointer) && !step->is_relative &&
      !continues_scan(&state->scanned, &pointer)) {
    state->scanned = pointer;
    state->scanned_size = step->size;
    state->scanned_use = (uint8_t)kind;
  }
  if (points_at_code(&pointer))
    state->scanned.flags |= pointer.flags & IS_MOVED;
  if (step->kind == STEP_LOAD) {
    if (step->result != STEP_NOTHING)
      state_set(state, step->result, load_entry(walk, pointer, step->size));
    if (is_plain(&pointer, VALUE_ADDRESS) && pointer.flags & IS_VARIED)
      state->entry =
          (struct value){.origin = pointer.origin, .field = pointer.offset, .width = step->size};
    return;
  }
  struct value value = state_get(state, step->result);
  if (step->size == WORD)
    note_assignment(walk, &pointer, value);
  bool is_kept = step->result != STEP_NOTHING &&
                 (is_stack_access(walk->hooks, step) || !may_be_vtable(&value));
  // Any entry of an array stands for its first.
  if (pointer.kind == VALUE_UNKNOWN && points_at_code(&value))
    pointer.flags &= (uint8_t)~IS_VARIED;
  state_store(state, &pointer, step->size, is_kept ? &value : NULL);
}

// A loop that reads the same place each time says nothing of a length.
static bool is_scanning(const struct state *state) {
  return state->scanned.interest && state->scanned.flags & (IS_MOVED | IS_VARIED);
}

static bool may_count(const struct value *value) {
  return !value->interest && (value->kind == VALUE_NUMBER || value->kind == VALUE_ARGUMENT ||
                              value->form == FORM_CONTENT || value->flags & IS_DISTANCE);
}

// What is counted down, or up to zero, while code is accessed is taken for its length.
static void calculate(struct walk *walk, const struct step *step, struct value result) {
  struct state *state = &walk->state;
  if (walk->patching)
    note_patcher_step(walk, step, &result);
  if (is_scanning(state) && step->base != STEP_NOTHING && may_count(&result)) {
    struct value before = state_get(state, step->base);
    if (identity_of(&before) == identity_of(&result) && result.offset < before.offset) {
      before.offset = before.offset < 0 ? 0 : before.offset;
      note_scan(walk, before, state->scanned_size);
    } else if (is_number(&before) && identity_of(&before) == identity_of(&result) &&
               (int64_t)amount_of(&before) < 0 && result.offset > before.offset) {
      note_scan(walk, (struct value){.origin = -amount_of(&before), .kind = VALUE_NUMBER},
                state->scanned_size);
    }
  }
  // Half of an address is none, unless the image lies at a low one.
  if (step->size < WORD && result.interest && walk->input->image.position_independent)
    state_forget(state, REGISTER_BIT(step->result));
  else
    state_set(state, step->result, result);
}

static bool ends_loop(const struct state *state, const struct value *moving,
                      const struct value *limit) {
  if (!state->scanned.interest || !(moving->flags & (IS_MOVED | IS_VARIED)))
    return false;
  return moving->kind == VALUE_NUMBER
             ? is_scanning(state) && may_count(limit)
             : identity_of(moving) == identity_of(&state->scanned) && limit->kind != VALUE_NUMBER;
}

// Two bounds that one value is tested against enclose a range.
static void note_bound(struct walk *walk, struct value bound, const struct value *other) {
  struct state *state = &walk->state;
  uint64_t bounded = identity_of(other);
  note_use(walk, USED_AS_BOUND, bound, state->bounded == bounded ? state->bound : NO_EXTENT, 1);
  state->bound = bound;
  state->bounded = bounded;
}

static void test_against(struct walk *walk, struct value value, struct value other, bool ordered) {
  const struct state *state = &walk->state;
  if (ends_loop(state, &value, &other)) {
    if (other.flags & IS_VARIED && identity_of(&other) == identity_of(&state->scanned))
      note_scan(walk, state->span, 1U << state->span_shift);
    else
      note_scan(walk, other, state->scanned_size);
  }
  // pc == &entry + entry, with a term on the other side.
  if ((value.flags | other.flags) & IS_SUBTRACTED && is_entry_of(&value, &other)) {
    value.flags = other.flags = 0;
    note_use(walk, USED_TO_MATCH, value_sum(&walk->outlook, other, value, 0), NO_EXTENT, 1);
  }
  // It matters only as the other end for a later bound.
  if (ordered && !value.interest && is_plain(&value, VALUE_ADDRESS) && !other.interest &&
      !state->bound.interest)
    note_bound(walk, value, &other);
  if (value.interest != INTEREST_CODE)
    return;
  if (ordered && value.flags & IS_SUBTRACTED) { // pc - start < size
    value.flags &= (uint8_t)~IS_SUBTRACTED;
    note_use(walk, USED_AS_BOUND, value, other, 1);
  }
  if (!points_at_code(&value) || other.interest || is_number(&other) ||
      is_plain(&other, VALUE_ADDRESS))
    return;
  if (ordered)
    note_bound(walk, value, &other);
  else
    note_use(walk, USED_TO_MATCH, value, NO_EXTENT, 1);
}

static void test(struct walk *walk, bool ordered) {
  const struct state *state = &walk->state;
  for (unsigned side = 0; state->has_comparison && side < 2; side++)
    test_against(walk, state->compared[side], state->compared[!side], ordered);
}

static void compare(struct state *state, const struct step *step) {
  state->compared[0] = state_get(state, step->base);
  state->compared[1] = state_get(state, step->index);
  state->last_limit = is_number(&state->compared[1]) ? amount_of(&state->compared[1]) : UINT64_MAX;
  state->has_comparison =
      step->size == WORD || (!state->compared[0].interest && !state->compared[1].interest);
}

static void choose(struct walk *walk, const struct step *step, uint64_t next_address) {
  struct state *state = &walk->state;
  struct value first = state_get(state, step->base);
  struct value second = state_get(state, step->index);
  if ((first.interest && second.interest) || (walk->patching && is_number(&second))) {
    state_set(state, step->result, second);
    walk_later(walk, next_address);
  }
  bool prefers_second = !first.interest && (second.interest || first.kind == VALUE_UNKNOWN);
  calculate(walk, step, prefers_second ? second : first);
}

static struct value argument_of(struct walk *walk, unsigned first, unsigned number) {
  return first + number >= FOLLOWED_ARGUMENTS ? NO_EXTENT : argument_at(walk, first + number);
}

// Its arguments start with the `first` of the call.
static void use_arguments(struct walk *walk, const struct library_function *function,
                          unsigned first) {
  struct value length = argument_of(walk, first, function->length);
  struct value multiplier = argument_of(walk, first, function->multiplier);
  uint64_t size = is_number(&multiplier) ? amount_of(&multiplier) : 1;
  if (function->multiplier != NO_ARGUMENT && is_number(&length)) {
    size = amount_of(&length);
    length = multiplier;
  }
  for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++) {
    if (function->reads >> i & 1)
      note_doubtful_use(walk, (struct use){.pointer = argument_of(walk, first, i),
                                           .extent = length,
                                           .size = (uint32_t)min_u64(size, INT32_MAX),
                                           .kind = USED_TO_READ,
                                           .needs_length = function->role == ROLE_UNNAMED,
                                           .has_length = function->role != ROLE_TAKES_END});
    if (function->writes >> i & 1)
      note_use(walk, USED_TO_WRITE, argument_of(walk, first, i), length, size);
    if (function->protects >> i & 1)
      note_use(walk, USED_TO_PROTECT, argument_of(walk, first, i), length, size);
  }
  if (walk->patching && function->role == ROLE_SETS_ACCESS)
    note_access_change(walk, argument_of(walk, first, 0), argument_of(walk, first, 2));
}

static void call_system(struct walk *walk, unsigned number_register, unsigned first) {
  const struct step_hooks *hooks = walk->hooks;
  struct value number = state_get(&walk->state, number_register);
  for (size_t i = 0; is_number(&number) && i < COUNT_OF(hooks->system_calls); i++)
    if (hooks->system_calls[i].number == amount_of(&number))
      use_arguments(walk, library_function_named(hooks->system_calls[i].name), first);
}

// Compilers fill a local structure or array from a constant one.
void copy_fields(struct walk *walk, struct value to, struct value from, struct value length) {
  bool gives_variable = walk->is_giver && variable_in(walk->input, &from);
  if (from.interest != INTEREST_TABLE && !walk->state.followed_cells && !gives_variable)
    return;
  uint64_t words = is_number(&length) ? amount_of(&length) / WORD : FOLLOWED_FIELDS;
  for (unsigned i = 0; i < min_u64(words, MOST_CELLS / 2); i++) {
    struct value field = load_entry(walk, field_of(from, i * WORD), WORD);
    struct value place = field_of(to, i * WORD);
    if (!points_at_code(&field) && !state_code_fields(&walk->state, &field) && !gives_variable)
      continue;
    note_assignment(walk, &place, field);
    state_store(&walk->state, &place, WORD, &field);
    if (is_plain(&from, VALUE_ADDRESS))
      state_note_source(&walk->state, &place, amount_of(&from) + (uint64_t)i * WORD);
  }
}

void call_library(struct walk *walk, const struct library_function *function) {
  if (function->reads && function->writes)
    copy_fields(walk, argument_at(walk, (unsigned)__builtin_ctz(function->writes)),
                argument_at(walk, (unsigned)__builtin_ctz(function->reads)),
                argument_of(walk, 0, function->length));
  if (function->role == ROLE_CALLS_SYSTEM)
    call_system(walk, walk->hooks->arguments[0], 1);
  else
    use_arguments(walk, function, 0);
}

void take_step(struct walk *walk, const struct step *step, uint64_t next_address) {
  struct state *state = &walk->state;
  switch ((enum step_kind)step->kind) {
  case STEP_SUM:
    calculate(walk, step, stepped(walk, step, sum_of(walk, step)));
    break;
  case STEP_PAGE: // In a thorough walk, what completes it is followed in any case.
    state_set(state, step->result,
              (struct value){.origin = (uint64_t)step->offset,
                             .kind = VALUE_PAGE,
                             .interest = walk->outlook.is_eager && !walk->is_thorough
                                             ? INTEREST_TABLE
                                             : INTEREST_NONE});
    break;
  case STEP_DIFFERENCE:
    calculate(walk, step, subtracted(walk, step));
    break;
  case STEP_MASK:
    calculate(walk, step, multiplied(walk, step));
    break;
  case STEP_CHOICE:
    choose(walk, step, next_address);
    break;
  case STEP_LOAD:
  case STEP_STORE:
    access(walk, step);
    break;
  case STEP_COMPARE:
    compare(state, step);
    break;
  case STEP_TEST_EQUAL:
  case STEP_TEST_ORDER:
    test(walk, step->kind == STEP_TEST_ORDER);
    break;
  case STEP_SYSTEM_CALL:
    call_system(walk, walk->hooks->system_call_number, 0);
    break;
  }
}
