#include "worker/evidence/state.h"

#define CELLS (~(uint64_t)0 << STEP_REGISTERS)

enum {
  CELL_COUNT = HOLDERS - STEP_REGISTERS,
  SMALL_STRUCTURE = FOLLOWED_FIELDS * WORD,
  GIVEN_AWAY = 32,
};

#define each_holder(holder, set)                                                                   \
  for (uint64_t left = (set), (holder) = 0;                                                        \
       left && ((holder) = (uint64_t)__builtin_ctzll(left), 1); left &= left - 1)

void state_start(struct state *state, uint64_t address) {
  state->address = address;
  state->known = state->followed = state->bounded = 0;
  state->next_cell = state->doubt = state->entered = 0;
  state->has_comparison = false;
  state->last_limit = UINT64_MAX;
  state->entry = state->scanned = state->span = state->bound = (struct value){0};
}

static bool is_exact(const struct value *pointer) {
  return !(pointer->flags & (IS_VARIED | IS_ROUNDED | IS_SUBTRACTED | IS_DISTANCE));
}

static uint64_t place_of(const struct value *pointer) {
  return is_plain(pointer, VALUE_ADDRESS)
             ? amount_of(pointer)
             : identity_of(pointer) + (uint64_t)(int64_t)pointer->offset;
}

struct value state_load(const struct state *state, const struct outlook *outlook,
                        struct value pointer, unsigned size) {
  uint64_t place = place_of(&pointer);
  each_holder(cell, is_exact(&pointer) ? state->known & CELLS : 0) {
    const struct value *value = &state->values[cell];
    if (state->places[cell - STEP_REGISTERS] == place &&
        size >= (value->interest ? WORD : sizeof(uint32_t)))
      return *value;
  }
  return value_loaded(outlook, pointer, size);
}

static bool is_worth_more(const struct value *a, const struct value *b) {
  return a->interest != b->interest ? a->interest && !b->interest
                                    : a->kind != VALUE_UNKNOWN && b->kind == VALUE_UNKNOWN;
}

// Of the cells that say least, each is reused in turn.
static unsigned choose_cell(struct state *state) {
  uint64_t free = ~state->known & CELLS;
  if (free)
    return (unsigned)__builtin_ctzll(free);
  unsigned best = STEP_REGISTERS + state->next_cell % CELL_COUNT;
  for (unsigned i = 1; i < CELL_COUNT; i++) {
    unsigned cell = STEP_REGISTERS + (state->next_cell + i) % CELL_COUNT;
    best = is_worth_more(&state->values[best], &state->values[cell]) ? cell : best;
  }
  state->next_cell = best - STEP_REGISTERS + 1;
  return best;
}

void state_store(struct state *state, const struct value *pointer, unsigned size,
                 const struct value *value) {
  if (!is_exact(pointer))
    return;
  uint64_t place = place_of(pointer);
  each_holder(cell, state->known & CELLS) {
    if (state->places[cell - STEP_REGISTERS] - place < size)
      state_forget(state, REGISTER_BIT(cell));
  }
  if (!value || size < sizeof(uint32_t))
    return;
  unsigned cell = choose_cell(state);
  state->places[cell - STEP_REGISTERS] = place;
  state_set(state, cell, *value);
}

unsigned state_code_fields(const struct state *state, const struct value *pointer) {
  unsigned fields = 0;
  each_holder(cell, is_exact(pointer) ? state->followed & CELLS : 0) {
    uint64_t offset = state->places[cell - STEP_REGISTERS] - place_of(pointer);
    if (points_at_code(&state->values[cell]) && offset < SMALL_STRUCTURE)
      fields |= 1U << offset / WORD;
  }
  return fields;
}

bool state_has_indirect_code(const struct state *state, const struct value *pointer) {
  if (!(state->followed & CELLS) || !is_exact(pointer))
    return false;
  uint64_t start = place_of(pointer);
  each_holder(cell, state->known & CELLS) {
    if (state->places[cell - STEP_REGISTERS] - start < SMALL_STRUCTURE &&
        state_code_fields(state, &state->values[cell]))
      return true;
  }
  return false;
}

uint64_t state_variable_holding(const struct state *state, const struct slots *slots,
                                const struct value *pointer) {
  if (pointer->kind == VALUE_ADDRESS && pointer->form == FORM_CONTENT)
    return loaded_from(pointer);
  each_holder(cell, state->known & CELLS) {
    uint64_t place = state->places[cell - STEP_REGISTERS];
    const struct value *value = &state->values[cell];
    if (place >= slots->image_start && place < slots->image_end && !value->offset &&
        identity_of(value) == identity_of(pointer))
      return place;
  }
  return 0;
}

void state_forget_origin(struct state *state, uint64_t address) {
  each_holder(holder, state->followed) {
    if (state->values[holder].origin == address)
      state_forget(state, REGISTER_BIT(holder));
  }
}

void state_give_away(struct state *state, const struct value *pointer) {
  state_store(state, pointer, GIVEN_AWAY, NULL);
}

// Offsets are left out, so that a loop is walked until its pointers have moved, and no further.
uint64_t state_signature(const struct state *state) {
  uint64_t signature =
      mix(mix(state->scanned.origin, state->scanned.interest + 4U * state->scanned.flags),
          state->bound.origin);
  each_holder(holder, state->followed & ~STEP_TEMPORARIES) {
    const struct value *value = &state->values[holder];
    uint64_t where = holder < STEP_REGISTERS ? holder : state->places[holder - STEP_REGISTERS];
    signature += mix(value->origin, where << 8 | value->flags);
  }
  return signature;
}
