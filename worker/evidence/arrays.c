// Arrays on the stack or the heap. An index may lead to any entry, so a load through it gives any
// address of code that is known to lie there. The size of an entry tells its fields apart.
#include "worker/evidence/walk.h"

static bool holds_entry(const struct state *state, const struct value *pointer) {
  unsigned distance = 0;
  return state_find_entry(state, pointer, 1, &distance);
}

static bool is_like(const struct state *state, unsigned holder, const struct value *value) {
  return state->known & REGISTER_BIT(holder) &&
         identity_of(&state->values[holder]) == identity_of(value);
}

// One on the stack may be filled after a pointer into it was formed.
static bool is_array(const struct walk *walk, const struct value *pointer) {
  return is_like(&walk->state, walk->hooks->stack_pointer, pointer) ||
         holds_entry(&walk->state, pointer);
}

static uint8_t stride_from(uint64_t multiple) {
  return multiple <= UINT8_MAX ? (uint8_t)multiple : 0;
}

static bool is_multiple(const struct value *value) {
  return is_plain(value, VALUE_UNKNOWN) && value->stride && !value->has_stepped &&
         !(value->flags & IS_VARIED);
}

static uint64_t multiple_in(const struct value *value) {
  return is_multiple(value) ? value->stride : 1;
}

// The same for all multiples of one value.
static int32_t root_of(const struct value *value) {
  return is_multiple(value) ? value->field
                            : (int32_t)(identity_of(value) + (uint64_t)value->offset);
}

static struct value multiple_of(const struct value *value, uint64_t factor) {
  return (struct value){.origin = mix((uint32_t)root_of(value), factor),
                        .field = root_of(value),
                        .stride = stride_from(factor)};
}

static bool is_index(const struct value *value) {
  return !value->interest && !is_plain(value, VALUE_ADDRESS) && !(value->flags & IS_DISTANCE);
}

struct value multiplied(struct walk *walk, const struct step *step) {
  struct value left = state_get(&walk->state, step->base);
  struct value right = state_get(&walk->state, step->index);
  if (step->way == ROUNDS_BY_AND)
    return value_and(left, right);
  struct value result = value_masked(left, right);
  return step->way == ROUNDS_BY_PRODUCT && is_number(&right) && result.kind == VALUE_UNKNOWN
             ? multiple_of(&left, multiple_in(&left) * amount_of(&right))
             : result;
}

struct value subtracted(struct walk *walk, const struct step *step) {
  struct value left = state_get(&walk->state, step->base);
  struct value right = state_get(&walk->state, step->index);
  return is_multiple(&left) && is_index(&right) && root_of(&left) == root_of(&right)
             ? multiple_of(&left, multiple_in(&left) - multiple_in(&right))
             : value_difference(&walk->outlook, left, right);
}

// An index that is known may be that of a loop, which comes to the further entries later.
static struct value first_entry(struct value array, const struct value *index, unsigned shift) {
  uint64_t known = is_number(index)     ? amount_of(index)
                   : is_multiple(index) ? (uint64_t)index->offset
                                        : 0;
  array = field_of(array, (unsigned)(known << shift));
  array.flags |= IS_VARIED;
  return array;
}

struct value add_index(struct walk *walk, const struct step *step, struct value base,
                       struct value index) {
  struct value sum = value_sum(&walk->outlook, base, index, step->shift);
  // Neither a constant nor room for an array of variable size is an index.
  if (step->index == STEP_SECOND_TEMPORARY ||
      (step->kind == STEP_SUM && step->result == walk->hooks->stack_pointer))
    return sum;
  uint64_t multiple = multiple_in(&index) << step->shift;
  struct value other = field_of(index, (unsigned)step->offset);
  if (is_index(&index) && !is_number(&index) && !step->offset &&
      (step->base == STEP_NOTHING ? step->shift : root_of(&base) == root_of(&index)))
    return multiple_of(&index, multiple + (step->base == STEP_NOTHING ? 0 : multiple_in(&base)));
  bool counts_entries =
      is_number(&index) && (points_at_record(&base) || (is_table(&base) && multiple >= WORD));
  if (counts_entries || is_array(walk, &base)) {
    sum = first_entry(base, &index, step->shift);
  } else if (!step->shift && is_array(walk, &other)) {
    struct value added = field_of(base, -(unsigned)step->offset);
    sum = first_entry(other, &added, 0);
    multiple = multiple_in(&base);
  } else if (!(sum.flags & IS_VARIED)) {
    return sum;
  } else if (identity_of(&sum) != identity_of(&base)) {
    multiple = multiple_in(&base);
  }
  sum.stride = stride_from(multiple);
  return sum;
}

static bool may_step(const struct value *value) {
  return is_plain(value, VALUE_UNKNOWN) || is_table(value) || points_at_record(value) ||
         (is_plain(value, VALUE_ARGUMENT) && value->code_fields);
}

struct value stepped(struct walk *walk, const struct step *step, struct value sum) {
  if (step->result != step->base || step->base == walk->hooks->stack_pointer || !may_step(&sum))
    return sum;
  struct value before = state_get(&walk->state, step->base);
  if (identity_of(&before) != identity_of(&sum) || sum.offset <= before.offset)
    return sum;
  // It stands for all further entries already, and would run on into the next table.
  if (sum.flags & IS_VARIED)
    return before.has_stepped && is_table(&sum) ? before : sum;
  sum.stride = stride_from((uint64_t)((int64_t)sum.offset - before.offset));
  sum.has_stepped = true;
  return sum;
}

static void vary(const struct state *state, struct value *value) {
  if (value->has_stepped &&
      (value->kind == VALUE_ARGUMENT || is_table(value) || holds_entry(state, value)))
    value->flags |= IS_VARIED;
}

void go_round_loop(struct state *state) {
  for (register_set left = state->known; left; left &= left - 1)
    vary(state, &state->values[__builtin_ctzll(left)]);
  for (unsigned i = 0; i < state->cell_count; i++)
    vary(state, &state->cells[i].value);
}

static bool leads_to_code(const struct walk *walk, struct value value) {
  return points_at_code(&value) ||
         (is_plain(&value, VALUE_ADDRESS) &&
          (lies_in_code(walk->input, value.origin) || is_record(walk->slots, amount_of(&value))));
}

// Where an array ends is not known. So its first entry must lead to code too, or else be
// unknown, and the one that was found must lie near that, or follow another which does.
static bool belongs(const struct walk *walk, struct value array, unsigned distance,
                    unsigned stride) {
  struct value first = load_field(walk, array, 0);
  if (leads_to_code(walk, first))
    return true;
  bool is_unknown = first.form != FORM_PLAIN || first.kind == VALUE_ARGUMENT ||
                    (first.kind == VALUE_UNKNOWN && !is_array(walk, &first));
  return is_unknown && (distance <= 2 * stride ||
                        leads_to_code(walk, load_field(walk, array, distance - stride)));
}

static struct value entry_in(const struct cell *cell, unsigned stride) {
  struct value entry = cell->value;
  entry.is_guessed = true;
  if (!cell->source)
    return entry;
  return (struct value){.origin = cell->source,
                        .kind = VALUE_ADDRESS,
                        .form = FORM_CONTENT,
                        .interest = INTEREST_CODE,
                        .flags = IS_ANY_ENTRY,
                        .width = WORD,
                        .stride = (uint8_t)stride};
}

struct value any_entry(struct walk *walk, struct value pointer, unsigned size, unsigned *distance) {
  const struct state *state = &walk->state;
  bool is_indexed = is_plain(&pointer, VALUE_UNKNOWN) && pointer.flags & IS_VARIED;
  if (is_indexed)
    pointer.flags &= (uint8_t)~IS_VARIED;
  unsigned stride = least_stride_of(&pointer);
  const struct cell *cell =
      is_indexed && size == WORD ? state_find_entry(state, &pointer, stride, distance) : NULL;
  cell = cell && belongs(walk, pointer, *distance, stride) ? cell : NULL;
  *distance = cell && !cell->source ? *distance + stride : 0;
  return cell ? entry_in(cell, stride) : state_load(state, &walk->outlook, pointer, size);
}

// Another path takes the instruction again, for the next entry.
struct value load_entry(struct walk *walk, struct value pointer, unsigned size) {
  struct state *state = &walk->state;
  if (!(pointer.flags & IS_VARIED))
    return state_load(state, &walk->outlook, pointer, size);
  unsigned next = state->skipped;
  struct value value = any_entry(walk, pointer, size, &next);
  unsigned after = next;
  if (next && any_entry(walk, pointer, size, &after).is_guessed) {
    state->skipped = next;
    walk_later(walk, state->address);
  }
  state->skipped = 0;
  return value;
}
