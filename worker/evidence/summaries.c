// What a function does with the addresses that it is passed. That is worked out once for each
// question, in terms of the arguments, and then applied at each call.
#include "worker/evidence/walk.h"

#include "worker/ir/target.h"

#define ASKS_FOR_GIVER ((uint64_t)1 << 63)
#define FIRST_GIVER (ASKS_FOR_GIVER | 1) // At the first depth, and with no argument to follow.

enum {
  DEEPEST_LONG_CALL = 5, // Further down, only wrappers count, as std::copy has without inlining.
  // In instructions.
  GETTER_BUDGET = 160,
  GIVER_BUDGET = 400,
  SUMMARY_BUDGET = 1500,
  DOUBT_OF_A_FIELD = 4, // Its word may have been meant for something else by now.
  INTEREST_BITS = 2,
  ARGUMENT_BITS = INTEREST_BITS + FOLLOWED_FIELDS,
  DEPTH_BITS = 3,
};

static unsigned budget_for(const struct flow *flow, uint64_t function, uint64_t question) {
  if (question != FIRST_GIVER)
    return SUMMARY_BUDGET;
  return function_around(flow->input, function, LONGEST_WRAPPER).size > LONGEST_WRAPPER
             ? GIVER_BUDGET
             : GETTER_BUDGET;
}

static const struct summary *summarize(struct flow *flow, uint64_t function, uint64_t question) {
  const struct summary **known = &flow->summaries[memo_slot(mix(function, question))];
  if (*known && (*known)->function == function && (*known)->question == question)
    return *known;
  struct walk *walk = walk_start(flow, question % (1 << DEPTH_BITS), function,
                                 budget_for(flow, function, question));
  walk->giver = (struct giver){.function = function};
  walk->outlook.is_eager = walk->is_giver = question & ASKS_FOR_GIVER;
  for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++) {
    uint64_t bits = question >> (DEPTH_BITS + i * ARGUMENT_BITS);
    state_set(&walk->state, walk->hooks->arguments[i],
              (struct value){.origin = i,
                             .kind = VALUE_ARGUMENT,
                             .interest = bits % (1 << INTEREST_BITS),
                             .code_fields = (uint8_t)(bits >> INTEREST_BITS)});
  }
  if (walk->hooks->result_pointer != STEP_NOTHING)
    state_set(&walk->state, walk->hooks->result_pointer, RESULT_SPACE);
  walk_run(walk);
  struct arena *arena = &flow->input->arena;
  struct summary *summary = arena_new(arena, struct summary);
  *summary = (struct summary){function, question, .uses.count = walk->uses.count,
                              .gifts.count = walk->gifts.count, .giver = walk->giver};
  summary->uses.items = arena_copy(arena, walk->uses.items, walk->uses.count * sizeof(struct use));
  summary->gifts.items =
      arena_copy(arena, walk->gifts.items, walk->gifts.count * sizeof(struct gift));
  return *known = summary;
}

struct giver giver_at(struct flow *flow, uint64_t function) {
  struct giver *known = &flow->givers[memo_slot(function)];
  if (known->function == function)
    return *known;
  *known = (struct giver){.function = function};
  if (!may_be_giver(flow->slots, function, 1))
    return *known;
  const struct summary *summary = summarize(flow, function, FIRST_GIVER);
  *known = summary->giver;
  known->landmark = landmark_of(flow->input, summary);
  vector_each (gift, &summary->gifts)
    known->hands_out_code |= gift->value.interest != INTEREST_NONE;
  return *known;
}

struct results results_of(struct flow *flow, uint64_t function) {
  struct results results = {0};
  const struct summary *summary = summarize(flow, function, FIRST_GIVER);
  vector_each (gift, &summary->gifts)
    if (!gift->is_stored && points_at_code(&gift->value) && is_plain(&gift->value, VALUE_ADDRESS))
      results.items[results.count++] = amount_of(&gift->value);
  return results;
}

bool asks_for_giver(struct walk *walk, const struct value *target) {
  uint64_t function = target->origin;
  if (walk->depth)
    return walk->is_giver && may_be_giver(walk->slots, function, walk->depth + 1);
  if (!walk->outlook.is_eager && !target->interest && !walk->outlook.slots->assignments)
    return false;
  struct giver giver = giver_at(walk->flow, function);
  return giver.hands_out_code || (giver.variable && walk->outlook.slots->assignments);
}

// A summary knows nothing of what is assigned to variables.
static struct value with_assignments(const struct slots *slots, struct value value) {
  const struct outlook *outlook = &(struct outlook){.slots = slots, .is_eager = true};
  uint64_t variable = variable_in(slots->input, &value);
  if (!variable)
    return value;
  struct value address = value_of_constant(outlook, variable, true);
  return value_moved(
      outlook, value.form == FORM_PLAIN ? address : value_loaded(outlook, address, value.width),
      value.offset);
}

// A value of a summary, in the terms of the caller. `distance` is as for any_entry().
static struct value substitute(struct walk *walk, const struct value *arguments,
                               struct value formal, unsigned *distance) {
  const struct outlook *outlook = &walk->outlook;
  if (formal.kind != VALUE_ARGUMENT)
    return formal;
  struct value actual = arguments[formal.origin];
  if (formal.form != FORM_PLAIN) {
    struct value table = actual;
    struct value field = value_moved(outlook, table, formal.field);
    bool is_any = formal.flags & IS_ANY_ENTRY || formal.form == FORM_SITE;
    field.flags = table.flags | (is_any ? IS_MOVED : 0);
    field.flags |= formal.stride && table.kind == VALUE_UNKNOWN ? IS_VARIED : 0;
    field.stride = formal.stride;
    actual = any_entry(walk, field, formal.width, distance);
    if (formal.form == FORM_SITE)
      actual = value_sum(outlook, table, actual, 0);
  }
  actual = value_moved(outlook, actual, formal.offset);
  uint8_t flags = formal.flags & (uint8_t)~IS_ANY_ENTRY;
  actual.flags |= flags;
  actual.cleared = (uint8_t)max_u64(actual.cleared, formal.cleared);
  actual.interest = flags & IS_DISTANCE ? INTEREST_NONE : actual.interest;
  return actual;
}

static uint64_t question_about(const struct walk *walk, const struct value *argument) {
  if (argument->kind == VALUE_PAGE || argument->flags & IS_SUBTRACTED)
    return INTEREST_NONE;
  if (argument->interest == INTEREST_CODE)
    return INTEREST_CODE;
  uint64_t fields = state_code_fields(&walk->state, argument) |
                    (argument->interest ? value_code_fields(&walk->outlook, argument) : 0);
  return fields << INTEREST_BITS | (fields ? INTEREST_TABLE : argument->interest);
}

static bool is_too_deep(const struct walk *walk, uint64_t function) {
  if (walk->depth < DEEPEST_LONG_CALL)
    return false;
  uint32_t size = function_around(walk->input, function, LONGEST_WRAPPER).size;
  return walk->depth == DEEPEST_CALL || !size || size > LONGEST_WRAPPER;
}

const struct summary *summarize_giver(struct walk *walk, uint64_t function) {
  if (is_too_deep(walk, function) || !may_be_giver(walk->slots, function, 1))
    return NULL;
  return summarize(walk->flow, function, ASKS_FOR_GIVER | (walk->depth + 1));
}

const struct summary *summary_for(struct walk *walk, uint64_t function, bool is_giver) {
  uint64_t interests = 0;
  for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++) {
    struct value argument = argument_at(walk, i);
    interests |= question_about(walk, &argument) << i * ARGUMENT_BITS;
  }
  if ((!interests && !is_giver) || is_too_deep(walk, function))
    return NULL;
  return summarize(walk->flow, function,
                   interests << DEPTH_BITS | (walk->depth + 1) | (is_giver ? ASKS_FOR_GIVER : 0));
}

void apply_summary(struct walk *walk, const struct summary *summary, struct value *arguments,
                   struct gifts *gifts) {
  if (!summary)
    return;
  for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++)
    arguments[i] = argument_at(walk, i);
  vector_each (formal, &summary->uses) {
    struct use use = *formal;
    use.doubt = (uint16_t)(use.doubt + (use.pointer.form == FORM_CONTENT ? DOUBT_OF_A_FIELD : 0));
    use.extent = substitute(walk, arguments, use.extent, &(unsigned){0});
    unsigned distance = 0;
    do {
      use.pointer = substitute(walk, arguments, formal->pointer, &distance);
      note_doubtful_use(walk, use);
    } while (distance);
  }
  vector_each (formal, &summary->gifts) {
    struct gift gift = *formal;
    gift.value = substitute(walk, arguments, with_assignments(walk->outlook.slots, gift.value),
                            &(unsigned){0});
    gifts->items[gifts->count++] = gift;
  }
}

void note_unseen(struct walk *walk, struct value argument) {
  note_use(walk, USED_UNSEEN, argument, NO_EXTENT, 1);
  uint64_t fields = question_about(walk, &argument) >> INTEREST_BITS;
  for (unsigned i = 0; fields >> i; i++)
    if (fields >> i & 1)
      note_use(walk, USED_UNSEEN, load_field(walk, argument, i * WORD), NO_EXTENT, 1);
}
