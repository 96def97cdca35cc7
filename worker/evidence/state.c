#include "worker/evidence/state.h"

#include <stddef.h>

#include "worker/ir/target.h"

enum {
  SMALL_STRUCTURE = FOLLOWED_FIELDS * WORD,
  LARGEST_ARRAY = 512,
  STACK_ARGUMENTS = 256, // In bytes.
  LENT = 32,
  MOST_LINKS = 3,
  LARGEST_FRAME = 1 << 16,
};

void state_copy(struct state *to, const struct state *from) {
  memcpy(to, from, offsetof(struct state, frames) + from->entered * sizeof(struct frame));
  memcpy(to->cells, from->cells, from->cell_count * sizeof(struct cell));
}

void state_start(struct state *state, uint64_t address) {
  state->address = address;
  state->known = state->followed = state->bounded = state->doubted = 0;
  state->cell_count = state->followed_cells = state->lent_cells = 0;
  state->span_shift = 0;
  state->doubt = state->patience = state->skipped = state->entered = 0;
  state->has_comparison = state->is_changed_by_callee = false;
  state->last_limit = UINT64_MAX;
  state->entry = state->scanned = state->span = state->bound = (struct value){0};
}

static uint64_t subject_bit(const struct value *value) {
  return (uint64_t)points_at_code(value) << mix(value->origin, 1) % 64;
}

uint64_t state_subjects(const struct state *state) {
  uint64_t subjects = 0;
  for (register_set left = state->followed; left; left &= left - 1)
    subjects |= subject_bit(&state->values[__builtin_ctzll(left)]);
  if (subjects || !state->followed_cells)
    return subjects;
  each_cell (cell, state)
    subjects |= subject_bit(&cell->value);
  return subjects;
}

static bool is_exact(const struct value *pointer) {
  return !(pointer->flags & (IS_VARIED | IS_ROUNDED | IS_SUBTRACTED | IS_DISTANCE));
}

// The origin of an unknown value is a hash already.
static inline uint64_t place_of(const struct value *pointer) {
  return pointer->form == FORM_PLAIN && pointer->kind != VALUE_ARGUMENT
             ? amount_of(pointer)
             : identity_of(pointer) + (uint64_t)(int64_t)pointer->offset;
}

static const struct cell *cell_at(const struct state *state, const struct value *pointer,
                                  unsigned size) {
  uint64_t place = place_of(pointer);
  each_cell (cell, state)
    if (cell->place == place && is_exact(pointer) &&
        size >= (cell->value.interest ? WORD : sizeof(uint32_t)))
      return cell;
  return NULL;
}

// A call may have changed a variable since the walk saw it set.
struct value state_load(const struct state *state, const struct outlook *outlook,
                        struct value pointer, unsigned size) {
  const struct cell *cell = cell_at(state, &pointer, size);
  if (!cell || (outlook->is_eager && !cell->value.interest && is_plain(&pointer, VALUE_ADDRESS))) {
    struct value loaded = value_loaded(outlook, pointer, size);
    if (!cell || loaded.interest)
      return loaded;
  }
  struct value value = size < WORD ? value_narrowed(cell->value) : cell->value;
  value.is_unsure |= cell->is_lent;
  return value;
}

static void remove_cell(struct state *state, unsigned index) {
  state->followed_cells -= state->cells[index].value.interest != INTEREST_NONE;
  state->lent_cells -= state->cells[index].is_lent;
  memmove(state->cells + index, state->cells + index + 1,
          (--state->cell_count - index) * sizeof(struct cell));
}

static void forget_cells(struct state *state, uint64_t start, uint64_t size) {
  for (unsigned i = state->cell_count; i--;)
    if (state->cells[i].place - start < size)
      remove_cell(state, i);
}

// What comes from unknown memory says least. Any other unknown value may point to a cell.
static unsigned worth_of(const struct value *value) {
  return value->interest ? 2 : value->kind != VALUE_UNKNOWN || !value->width;
}

// The oldest of those that say least.
static unsigned least_cell(const struct state *state) {
  unsigned least = 0;
  for (unsigned i = 1; i < state->cell_count; i++)
    least = worth_of(&state->cells[i].value) < worth_of(&state->cells[least].value) ? i : least;
  return least;
}

void state_store(struct state *state, const struct value *pointer, unsigned size,
                 const struct value *value) {
  if (!is_exact(pointer))
    return;
  uint64_t place = place_of(pointer);
  forget_cells(state, place, size);
  if (!value || size < sizeof(uint32_t))
    return;
  if (state->cell_count == MOST_CELLS)
    remove_cell(state, least_cell(state));
  state->cells[state->cell_count++] = (struct cell){.place = place, .value = *value};
  state->followed_cells += value->interest != INTEREST_NONE;
}

void state_note_source(struct state *state, const struct value *pointer, uint64_t source) {
  if (state->cell_count && state->cells[state->cell_count - 1].place == place_of(pointer))
    state->cells[state->cell_count - 1].source = source;
}

const struct cell *state_find_entry(const struct state *state, const struct value *array,
                                    unsigned stride, unsigned *least) {
  if (!state->followed_cells || !is_plain(array, VALUE_UNKNOWN))
    return NULL;
  uint64_t start = place_of(array);
  uint64_t nearest = LARGEST_ARRAY;
  const struct cell *found = NULL;
  each_cell (cell, state) {
    uint64_t distance = cell->place - start;
    if (distance < nearest && distance >= *least && !(distance % stride) &&
        (points_at_code(&cell->value) || is_table(&cell->value) ||
         points_at_record(&cell->value))) {
      nearest = distance;
      found = cell;
    }
  }
  *least = (unsigned)nearest;
  return found;
}

unsigned state_code_fields(const struct state *state, const struct value *pointer) {
  if (!state->followed_cells || !is_exact(pointer))
    return 0;
  uint64_t start = place_of(pointer);
  unsigned fields = 0;
  each_cell (cell, state)
    if (cell->place - start < SMALL_STRUCTURE && points_at_code(&cell->value))
      fields |= 1U << (cell->place - start) / WORD;
  return fields;
}

bool state_holds_table(const struct state *state, const struct value *pointer) {
  if (!state->followed_cells || !is_exact(pointer))
    return false;
  uint64_t start = place_of(pointer);
  each_cell (cell, state)
    if (cell->place - start < SMALL_STRUCTURE && is_table(&cell->value))
      return true;
  return false;
}

// By their indices.
static uint64_t cells_behind(const struct state *state, const struct value *pointer) {
  if (!is_exact(pointer) || pointer->kind == VALUE_NUMBER)
    return 0;
  uint64_t start = place_of(pointer);
  uint64_t cells = 0;
  for (unsigned i = 0; i < state->cell_count; i++)
    cells |= (uint64_t)(state->cells[i].place - start < SMALL_STRUCTURE) << i;
  return cells;
}

bool state_has_indirect_code(const struct state *state, const struct value *pointer) {
  uint64_t reached = state->followed_cells ? cells_behind(state, pointer) : 0;
  uint64_t seen = 0;
  for (unsigned link = 0; reached && link < MOST_LINKS; link++) {
    uint64_t next = 0;
    for (uint64_t left = reached; left; left &= left - 1)
      next |= cells_behind(state, &state->cells[__builtin_ctzll(left)].value);
    for (uint64_t left = next; left; left &= left - 1)
      if (points_at_code(&state->cells[__builtin_ctzll(left)].value))
        return true;
    seen |= reached;
    reached = next & ~seen;
  }
  return false;
}

bool state_passes_code(const struct state *state, struct value stack_pointer) {
  uint64_t start = place_of(&stack_pointer);
  each_cell (cell, state)
    if (state->followed_cells && !cell->is_old && cell->place - start < STACK_ARGUMENTS &&
        (points_at_code(&cell->value) || state_leads_to_code(state, cell->value) ||
         state_find_entry(state, &cell->value, WORD, &(unsigned){0})))
      return true;
  return false;
}

void state_age_cells(struct state *state) {
  for (unsigned i = 0; i < state->cell_count; i++)
    state->cells[i].is_old = true;
}

void state_lend(struct state *state, const struct value *pointer) {
  uint64_t start = place_of(pointer);
  for (unsigned i = 0; state->lent_cells < state->followed_cells && i < state->cell_count; i++) {
    struct cell *cell = &state->cells[i];
    if (cell->value.interest && !cell->is_lent && cell->place - start < LENT) {
      cell->is_lent = true;
      state->lent_cells++;
    }
  }
}

uint64_t state_variable_holding(const struct state *state, const struct slots *slots,
                                const struct value *pointer) {
  if (pointer->kind == VALUE_ADDRESS && pointer->form == FORM_CONTENT && !pointer->is_nested)
    return loaded_from(pointer);
  each_cell (cell, state)
    if (is_in_image(slots, cell->place) && !cell->value.offset &&
        identity_of(&cell->value) == identity_of(pointer))
      return cell->place;
  return 0;
}

void state_forget_origin(struct state *state, uint64_t address) {
  for (register_set left = state->followed; left; left &= left - 1)
    if (state->values[__builtin_ctzll(left)].origin == address)
      state_forget(state, left & -left);
  for (unsigned i = state->cell_count; i--;)
    if (state->cells[i].value.interest && state->cells[i].value.origin == address)
      remove_cell(state, i);
}

static bool is_near(const struct value *pointer, uint64_t place) {
  return pointer->kind != VALUE_NUMBER && pointer->kind != VALUE_PAGE &&
         !is_plain(pointer, VALUE_ADDRESS) &&
         place - place_of(pointer) + LARGEST_FRAME < 2 * (uint64_t)LARGEST_FRAME;
}

static bool is_lasting(const struct value *value) {
  return value->kind == VALUE_UNKNOWN || value->kind == VALUE_PAGE ||
         is_plain(value, VALUE_ADDRESS);
}

// An unknown value that was stored matters if it points into the frame, or is in a variable.
static bool is_worth_keeping(const struct cell *cell, const struct value *stack_pointer,
                             const struct slots *slots) {
  if (cell->value.kind != VALUE_UNKNOWN)
    return is_lasting(&cell->value);
  return is_near(&cell->value, place_of(stack_pointer)) || is_in_image(slots, cell->place);
}

void state_keep_pointers(struct state *state, const struct slots *slots) {
  struct value stack_pointer = state_get(state, slots->input->target->steps->stack_pointer);
  for (register_set left = state->known; left; left &= left - 1)
    if (!is_lasting(&state->values[__builtin_ctzll(left)]))
      state_forget(state, left & -left);
  for (unsigned i = state->cell_count; i--;)
    if (!is_worth_keeping(&state->cells[i], &stack_pointer, slots))
      remove_cell(state, i);
  state->has_comparison = false;
}

void state_drop_frame(struct state *state, const struct value *stack_pointer) {
  forget_cells(state, place_of(stack_pointer) - LARGEST_FRAME, LARGEST_FRAME);
}

// These are added up. Were the flags mixed in last, a change in two places could cancel out.
static uint64_t sign(uint64_t where, const struct value *value) {
  return value->interest ? mix(mix(value->origin + 1, value->flags), where) : 0;
}

static unsigned weigh_pointer(const struct value *pointer, const uint64_t *targets,
                              unsigned count) {
  if (pointer->kind != VALUE_UNKNOWN && pointer->kind != VALUE_ARGUMENT)
    return 0;
  bool is_varied = pointer->flags & IS_VARIED;
  uint64_t start = place_of(pointer);
  for (unsigned i = 0; i < count; i++)
    if (targets[i] - start < (is_varied ? LARGEST_ARRAY : SMALL_STRUCTURE))
      return is_varied ? 2 * MOST_CELLS : 1;
  return 0;
}

// Where paths meet, one may have a pointer to what is followed, and the other not.
static uint64_t count_pointers(const struct state *state, register_set registers) {
  uint64_t targets[MOST_CELLS];
  unsigned count = 0;
  each_cell (cell, state)
    if (points_at_code(&cell->value))
      targets[count++] = cell->place;
  if (!count)
    return 0;
  uint64_t pointers = 0;
  for (register_set left = state->known & registers; left; left &= left - 1)
    pointers += weigh_pointer(&state->values[__builtin_ctzll(left)], targets, count);
  each_cell (cell, state)
    pointers += weigh_pointer(&cell->value, targets, count);
  return pointers;
}

// Offsets are left out, so that a loop is walked until its pointers have moved, and no further.
uint64_t state_signature(const struct state *state, register_set registers) {
  uint64_t signature =
      mix(mix(state->scanned.origin, state->scanned.interest + 4U * state->scanned.flags),
          state->bound.origin + state->skipped);
  for (register_set left = state->followed & registers; left; left &= left - 1)
    signature += sign((uint64_t)__builtin_ctzll(left), &state->values[__builtin_ctzll(left)]);
  each_cell (cell, state)
    signature += sign(cell->place, &cell->value);
  return signature + (state->followed_cells ? count_pointers(state, registers) << 32 : 0);
}
