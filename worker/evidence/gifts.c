// Addresses that a function hands back: as its result, or in an object, as a constructor does.
#include "worker/evidence/walk.h"

#include "worker/ir/target.h"

enum {
  LONGEST_GIVER = 1024, // In bytes.
  DEEPEST_GIVER = 2,
};

// A short function may be a getter. A longer one counts only if it names code itself.
static bool may_lead_to_code(const struct slots *slots, uint64_t address, bool is_getter) {
  if (!is_in_image(slots, address))
    return false;
  return lies_in_code(slots->input, address) ||
         holds_code_pointer(slots, address,
                            is_getter ? slots->input->target->steps->table_reach : WORD) ||
         (is_getter && (is_variable(slots->input, address) || is_thread_slot(slots, address)));
}

static bool names_thread_variable(const struct slots *slots, const struct instruction *instruction,
                                  struct bytes code) {
  struct steps steps;
  input_list_steps(slots->input, code.data, instruction, &steps);
  return steps.count && is_thread_address((uint64_t)steps.items->offset);
}

static bool may_name_code(const struct slots *slots, const struct instruction *instruction,
                          struct bytes code, bool is_getter) {
  if (instruction->kind != KIND_PLAIN)
    return false;
  if (slots->thread_segment.p_memsz && slots->input->target->steps->uses_thread_pointer(code.data))
    return is_getter && names_thread_variable(slots, instruction, code);
  if (instruction->use == USE_PAGE)
    return is_getter ||
           may_lead_to_code(slots, (uint64_t)input_use_of_page(slots->input, instruction).offset,
                            false);
  if (instruction->use)
    return may_lead_to_code(slots, instruction->target, is_getter);
  if (may_lead_to_code(slots, input_address_from_got(slots->input, code.data, instruction),
                       is_getter))
    return true;
  const struct step_hooks *hooks = slots->input->target->steps;
  if (!slots->input->image.position_independent && hooks->completes_number &&
      hooks->completes_number(code.data))
    return true;
  size_t field = instruction->immediate ? instruction->immediate : instruction->displacement;
  return !slots->input->image.position_independent && field &&
         field + sizeof(uint32_t) <= instruction->size &&
         may_lead_to_code(slots, load_le(code.data + field, sizeof(uint32_t)), is_getter);
}

bool may_be_giver(const struct slots *slots, uint64_t function, unsigned depth) {
  const struct input *input = slots->input;
  if (depth > DEEPEST_GIVER)
    return false;
  const struct region region = function_around(input, function, LONGEST_GIVER);
  bool is_getter = region.size <= LONGEST_WRAPPER;
  if (region.size > LONGEST_GIVER || (!is_getter && depth > 1))
    return false;
  struct instruction instruction;
  for (uint64_t at = function; at < region.address + region.size; at = end_of(&instruction)) {
    struct bytes code = input_decode(input, at, &instruction);
    bool is_tail_call =
        instruction.kind == KIND_JUMP && instruction.target - region.address >= region.size;
    if (is_call(&instruction) || is_tail_call
            ? is_getter && may_be_giver(slots, callee_of(slots, &instruction), depth + 1)
            : may_name_code(slots, &instruction, code, is_getter))
      return true;
  }
  return false;
}

uint64_t variable_in(const struct input *input, const struct value *value) {
  bool is_content = value->form == FORM_CONTENT && value->width == WORD && !value->is_nested;
  uint64_t address = is_content ? loaded_from(value) : value->origin;
  return value->kind == VALUE_ADDRESS && (is_content || value->form == FORM_PLAIN) &&
                 !(value->flags & ~(IS_MOVED | IS_ANY_ENTRY)) && !value->interest &&
                 is_variable(input, address)
             ? address
             : 0;
}

// Of several for one field, the first will do.
static void add_gift(struct gifts *gifts, struct gift gift) {
  for (const struct gift *known = gifts->items; known < gifts->items + gifts->count; known++)
    if (known->is_stored == gift.is_stored && known->object == gift.object &&
        known->offset == gift.offset &&
        (gift.is_stored || identity_of(&known->value) == identity_of(&gift.value)))
      return;
  if (gifts->count < MOST_GIFTS)
    gifts->items[gifts->count++] = gift;
}

// It leads to the virtual function that uses a field.
static void collect_vtable(struct walk *walk, struct value object, unsigned number) {
  struct value first = load_field(walk, object, 0);
  struct value vtable = {.origin = amount_of(&first), .kind = VALUE_ADDRESS};
  if (is_plain(&first, VALUE_ADDRESS) && !(first.flags & ~IS_MOVED) && !points_at_code(&first) &&
      holds_code_pointer(walk->outlook.slots, vtable.origin, WORD))
    add_gift(&walk->gifts, (struct gift){vtable, (uint8_t)number, 0, true});
}

static void collect_fields(struct walk *walk, struct value object, unsigned number) {
  unsigned fields = state_code_fields(&walk->state, &object);
  if (fields)
    collect_vtable(walk, object, number);
  for (unsigned i = 0; fields >> i; i++) {
    if (!(fields >> i & 1))
      continue;
    struct value value = load_field(walk, object, i * WORD);
    if (points_at_code(&value))
      add_gift(&walk->gifts, (struct gift){value, (uint8_t)number, (uint8_t)(i * WORD), true});
  }
}

static bool is_worth_returning(const struct walk *walk, const struct value *result) {
  if (result->kind == VALUE_ARGUMENT)
    return result->interest || result->flags & IS_DISTANCE;
  return result->kind == VALUE_ADDRESS &&
         (points_at_code(result) ||
          (walk->is_giver && (result->interest || variable_in(walk->input, result))));
}

// Of several, that which covers most will do.
static void note_variable(struct walk *walk, const struct value *value, uint32_t size) {
  uint64_t variable = size > walk->giver.size ? variable_in(walk->input, value) : 0;
  if (variable) {
    walk->giver.variable = variable;
    walk->giver.size = size;
  }
}

static void note_object(struct walk *walk, struct value object) {
  walk->giver.hands_out_code |= state_leads_to_code(&walk->state, object);
  for (unsigned i = 0; walk->is_giver && i < FOLLOWED_FIELDS; i++) {
    struct value field = load_field(walk, object, i * WORD);
    if (field.form == FORM_CONTENT)
      note_variable(walk, &field, (FOLLOWED_FIELDS - i) * WORD);
  }
}

// A walk that goes into the function gets what no gift describes, too.
static void note_outputs(struct walk *walk) {
  struct state *state = &walk->state;
  struct giver *giver = &walk->giver;
  for (register_set left = state->known & outputs_of(walk->flow, giver->function); left;
       left &= left - 1) {
    unsigned holder = (unsigned)__builtin_ctzll(left);
    const struct value *value = &state->values[holder];
    // It is still where the caller put it.
    if (holder != walk->hooks->result && is_plain(value, VALUE_ARGUMENT) &&
        walk->hooks->arguments[value->origin] == holder)
      continue;
    giver->hands_out_code |= points_at_code(value) || state_leads_to_code(state, *value) ||
                             (value->kind == VALUE_ARGUMENT && value->interest);
    if (value->form == FORM_PLAIN)
      note_variable(walk, value, walk->hooks->table_reach);
    else if (giver->size == WORD) // A pair of words is returned.
      giver->size += variable_in(walk->input, value) ? WORD : 0;
    else
      note_variable(walk, value, WORD);
  }
  note_object(walk, RESULT_SPACE);
  for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++)
    note_object(walk, (struct value){.origin = i, .kind = VALUE_ARGUMENT});
}

void collect_gifts(struct walk *walk) {
  note_outputs(walk);
  struct value result = state_get(&walk->state, walk->hooks->result);
  if (is_worth_returning(walk, &result))
    add_gift(&walk->gifts, (struct gift){.value = result, .object = RESULT});
  if (result.kind == VALUE_UNKNOWN)
    collect_fields(walk, result, RESULT);
  for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++)
    collect_fields(walk, (struct value){.origin = i, .kind = VALUE_ARGUMENT}, i);
}

void receive_gifts(struct walk *walk, const struct gifts *gifts, const struct value *objects,
                   uint64_t next_address) {
  struct state *state = &walk->state;
  const struct gift *end = gifts->items + gifts->count;
  for (const struct gift *gift = gifts->items; gift < end; gift++) {
    if (!gift->is_stored || gift->value.kind == VALUE_UNKNOWN)
      continue;
    struct value field = field_of(gift->object == RESULT ? state_get(state, walk->hooks->result)
                                                         : objects[gift->object],
                                  gift->offset);
    note_assignment(walk, &field, gift->value);
    state_store(state, &field, WORD, &gift->value);
  }
  bool has_result = false;
  for (unsigned i = gifts->count; i--;) {
    const struct gift *gift = &gifts->items[i];
    if (gift->is_stored)
      continue;
    if (has_result && next_address)
      walk_later(walk, next_address);
    state_set(state, walk->hooks->result, gift->value);
    has_result = true;
  }
}
