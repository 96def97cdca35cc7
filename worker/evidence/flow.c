#include "worker/evidence/walk.h"

#include "worker/ir/target.h"

#define ASKS_FOR_GIVER ((uint64_t)1 << 63)
#define FIRST_GIVER (ASKS_FOR_GIVER | 1) // At the first depth, and with no argument to follow.

enum {
  DEEPEST_CALL = 7,
  DEEPEST_LONG_CALL = 5, // Further down, only wrappers count, as std::copy has without inlining.
  // In instructions.
  SMALL_BUDGET = 40,
  GIVER_BUDGET = 120,
  ADDRESS_BUDGET = 600,
  SUMMARY_BUDGET = 1500,
  THOROUGH_BUDGET = 6000,
  DOUBT_OF_A_FIELD = 4,    // Its word may have been meant for something else by now.
  LONGEST_DEAD_END = 2048, // In bytes. A longer function is taken to return.
  MOST_CASES = 32,
  INTEREST_BITS = 2,
  ARGUMENT_BITS = INTEREST_BITS + FOLLOWED_FIELDS,
  DEPTH_BITS = 3,
};

struct ending {
  uint64_t function;
  bool may_return;
  bool is_leaf; // As far as its first way out.
};

struct flow {
  struct input *input;
  const struct slots *slots;
  struct walk *walks[DEEPEST_CALL + 1];
  uint64_t walk_count;
  struct ending endings[1 << MEMO_BITS];
  struct giver givers[1 << MEMO_BITS];
  const struct summary *summaries[1 << MEMO_BITS];
};

struct flow *flow_create(const struct slots *slots) {
  struct flow *flow = arena_new(&slots->input->arena, struct flow);
  flow->input = slots->input;
  flow->slots = slots;
  return flow;
}

static struct walk *start_walk(struct flow *flow, unsigned depth, uint64_t address,
                               unsigned budget) {
  if (!flow->walks[depth])
    flow->walks[depth] = arena_new(&flow->input->arena, struct walk);
  struct walk *walk = flow->walks[depth];
  walk->flow = flow;
  walk->input = flow->input;
  walk->slots = flow->slots;
  walk->hooks = flow->input->target->steps;
  walk->outlook = (struct outlook){.slots = flow->slots};
  walk->number = ++flow->walk_count;
  walk->depth = depth;
  walk->is_thorough = walk->is_giver = walk->awaits_lookup = false;
  walk->budget = budget;
  walk->taken = walk->queued = walk->uses.count = 0;
  walk->gifts.count = 0;
  state_start(&walk->state, address);
  return walk;
}

static bool is_new_visit(struct walk *walk, uint64_t address) {
  struct visit *visit = &walk->visits[memo_slot(address) % VISIT_SLOTS];
  if (visit->walk != walk->number || visit->address != address)
    *visit = (struct visit){.address = address, .walk = walk->number};
  uint32_t signature = (uint32_t)(state_signature(&walk->state) >> 32);
  for (uint32_t i = 0; i < visit->count; i++)
    if (visit->signatures[i] == signature)
      return false;
  if (visit->count == MOST_VISITS)
    return false;
  visit->signatures[visit->count++] = signature;
  return true;
}

void walk_later(struct walk *walk, uint64_t address) {
  if (walk->queued - walk->taken == MOST_WAITING || !is_new_visit(walk, address))
    return;
  struct state *later = &walk->waiting[walk->queued++ % MOST_WAITING];
  *later = walk->state;
  later->address = address;
}

static void run(struct walk *walk);

static const struct summary *summarize(struct flow *flow, uint64_t function, uint64_t question) {
  const struct summary **known = &flow->summaries[memo_slot(mix(function, question))];
  if (*known && (*known)->function == function && (*known)->question == question)
    return *known;
  struct walk *walk = start_walk(flow, question % (1 << DEPTH_BITS), function,
                                 question == FIRST_GIVER ? GIVER_BUDGET : SUMMARY_BUDGET);
  walk->outlook.is_eager = walk->is_giver = question & ASKS_FOR_GIVER;
  for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++) {
    uint64_t bits = question >> (DEPTH_BITS + i * ARGUMENT_BITS);
    state_set(&walk->state, walk->hooks->arguments[i],
              (struct value){.origin = i,
                             .kind = VALUE_ARGUMENT,
                             .interest = bits % (1 << INTEREST_BITS),
                             .code_fields = (uint8_t)(bits >> INTEREST_BITS)});
    seed_fields(walk, argument_at(walk, i));
  }
  run(walk);
  struct arena *arena = &flow->input->arena;
  struct summary *summary = arena_new(arena, struct summary);
  *summary = (struct summary){function, question, .uses.count = walk->uses.count,
                              .gifts.count = walk->gifts.count};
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
  known->hands_out_code = summary->uses.count;
  known->landmark = landmark_of(flow->input, summary);
  vector_each (gift, &summary->gifts) {
    const struct value *value = &gift->value;
    known->hands_out_code |= value->interest != INTEREST_NONE;
    if (known->variable || gift->is_stored)
      continue;
    known->variable = variable_in(flow->input, value);
    known->size = value->form == FORM_PLAIN ? flow->input->target->steps->table_reach : 1;
  }
  return *known;
}

static bool asks_for_giver(struct walk *walk, const struct value *target) {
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

// A value of a summary, in the terms of the caller.
static struct value substitute(struct walk *walk, const struct value *arguments,
                               struct value formal) {
  const struct outlook *outlook = &walk->outlook;
  if (formal.kind != VALUE_ARGUMENT)
    return formal;
  struct value actual = arguments[formal.origin];
  if (formal.form != FORM_PLAIN) {
    struct value table = actual;
    struct value field = value_moved(outlook, table, formal.field);
    bool is_any = formal.flags & IS_ANY_ENTRY || formal.form == FORM_SITE;
    field.flags = table.flags | (is_any ? IS_MOVED : 0);
    actual = state_load(&walk->state, outlook, field, formal.width);
    if (formal.form == FORM_SITE)
      actual = value_sum(outlook, table, actual, 0);
  }
  actual = value_moved(outlook, actual, formal.offset);
  uint8_t flags = formal.flags & (uint8_t)~IS_ANY_ENTRY;
  actual.flags |= flags;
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

// A summary sees only the fields of an argument, and a closure's fields point on to its variables.
// So a second path goes into the callee with all that is known, and ends where that returns.
static void enter_callee(struct walk *walk, uint64_t function) {
  struct state *state = &walk->state;
  for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++) {
    struct value argument = argument_at(walk, i);
    if (!state_has_indirect_code(state, &argument) && !wraps_code(walk, argument))
      continue;
    state->first_call = state->entered ? state->first_call : state->address;
    state->entered++;
    walk_later(walk, function);
    state->entered--;
    return;
  }
}

void call_function(struct walk *walk, const struct value *target, struct value *arguments,
                   struct gifts *gifts) {
  uint64_t interests = 0;
  for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++) {
    arguments[i] = argument_at(walk, i);
    interests |= question_about(walk, &arguments[i]) << i * ARGUMENT_BITS;
  }
  if (walk->state.entered < DEEPEST_LONG_CALL)
    enter_callee(walk, target->origin);
  bool is_giver = asks_for_giver(walk, target);
  if ((!interests && !is_giver) || is_too_deep(walk, target->origin))
    return;
  const struct summary *summary =
      summarize(walk->flow, target->origin,
                interests << DEPTH_BITS | (walk->depth + 1) | (is_giver ? ASKS_FOR_GIVER : 0));
  vector_each (formal, &summary->uses) {
    struct use use = *formal;
    use.doubt = (uint16_t)(use.doubt + (use.pointer.form == FORM_CONTENT ? DOUBT_OF_A_FIELD : 0));
    use.pointer = substitute(walk, arguments, use.pointer);
    use.extent = substitute(walk, arguments, use.extent);
    note_doubtful_use(walk, use);
  }
  vector_each (formal, &summary->gifts) {
    struct gift gift = *formal;
    gift.value = substitute(walk, arguments, with_assignments(walk->outlook.slots, gift.value));
    gifts->items[gifts->count++] = gift;
  }
}

// The large code model calls stubs through a register too.
static struct value target_of(struct walk *walk, const struct instruction *transfer) {
  unsigned holder = is_direct_transfer(transfer)
                        ? input_register_behind(walk->input, transfer->target)
                        : STEP_TEMPORARY;
  struct value target = holder == STEP_NOTHING
                            ? (struct value){.origin = transfer->target, .kind = VALUE_ADDRESS}
                            : state_get(&walk->state, holder);
  uint64_t slot = is_plain(&target, VALUE_ADDRESS) && !(target.flags & IS_VARIED)
                      ? input_slot_behind(walk->input, amount_of(&target))
                      : 0;
  struct value address = {.origin = slot, .kind = VALUE_ADDRESS};
  return slot ? value_loaded(&walk->outlook, address, sizeof slot) : target;
}

static bool is_return(struct input *input, struct instruction instruction) {
  if (instruction.kind == KIND_JUMP)
    input_decode(input, instruction.target, &instruction);
  return instruction.kind == KIND_RETURN || input_is_return_thunk(input, &instruction);
}

static struct ending find_ending(struct input *input, uint64_t function) {
  const struct region region = function_around(input, function, LONGEST_DEAD_END);
  if (!region.size || region.size > LONGEST_DEAD_END)
    return (struct ending){function, true, false};
  struct instruction instruction;
  bool is_leaf = true;
  for (uint64_t at = region.address; at < region.address + region.size; at = end_of(&instruction)) {
    input_decode(input, at, &instruction);
    is_leaf &= !is_call(&instruction);
    if (instruction.kind == KIND_RETURN || instruction.kind == KIND_INDIRECT_JUMP ||
        (is_direct_branch(&instruction) && instruction.target - region.address >= region.size))
      return (struct ending){function, true, is_leaf && is_return(input, instruction)};
  }
  // Code that is not listed may have been cut short.
  return (struct ending){function, !input_region_around(input, function), false};
}

static const struct ending *ending_of(struct flow *flow, uint64_t function) {
  struct ending *known = &flow->endings[memo_slot(function)];
  if (known->function != function)
    *known = find_ending(flow->input, function);
  return known;
}

static uint64_t lost_in_calls(const struct walk *walk) {
  return (walk->input->target->call_clobbered & MACHINE_REGISTERS) | STEP_TEMPORARIES |
         ALL_STEP_VECTORS;
}

static void note_unseen(struct walk *walk, struct value argument) {
  note_use(walk, USED_UNSEEN, argument, NO_EXTENT, 1);
  uint64_t fields = question_about(walk, &argument) >> INTEREST_BITS;
  for (unsigned i = 0; fields >> i; i++)
    if (fields >> i & 1)
      note_use(walk, USED_UNSEEN, load_field(walk, argument, i * WORD), NO_EXTENT, 1);
}

// Returns whether the call may return. If not, what follows is a block with other values.
static bool call(struct walk *walk, const struct instruction *instruction) {
  struct state *state = &walk->state;
  struct value target = target_of(walk, instruction);
  if (call_tls_descriptor(walk, &target))
    return true;
  struct value arguments[FOLLOWED_ARGUMENTS];
  struct gifts gifts;
  gifts.count = 0;
  uint64_t spared = 0;
  if (target.form == FORM_PLAIN && target.flags & (IS_MOVED | IS_VARIED))
    note_use(walk, USED_TO_ENTER, target, NO_EXTENT, 1);
  if (is_call(instruction))
    note_own_address(walk, &target);
  if (target.kind == VALUE_LIBRARY) {
    const struct library_function *function = slot_at(walk->slots, target.origin).function;
    call_library(walk, function);
    call_runtime(walk, function, &gifts);
    if (function->never_returns)
      return false;
  } else if (is_plain(&target, VALUE_ADDRESS) && !target.flags) {
    wrap_closure(walk, target.origin);
    // In a callee that was entered, callbacks lead too far for the few values that are known.
    // Only a closure that it calls itself or through a std::function is worth entering.
    if (!state->entered || is_direct_transfer(instruction))
      call_function(walk, &target, arguments, &gifts);
    else if (state->entered <= 2)
      enter_callee(walk, target.origin);
    const struct ending *ending = ending_of(walk->flow, target.origin);
    if (!ending->may_return)
      return false;
    // A compiler that knows a leaf keeps values in the registers that it spares.
    spared = ending->is_leaf
                 ? state->followed & MACHINE_REGISTERS & ~REGISTER_BIT(walk->hooks->result)
                 : 0;
  } else if (!walk->depth && !state->entered && target.kind == VALUE_UNKNOWN && !target.width) {
    for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++)
      note_unseen(walk, argument_at(walk, i));
  }
  for (unsigned i = 0; target.kind != VALUE_LIBRARY && i < FOLLOWED_ARGUMENTS; i++)
    if (state->known & REGISTER_BIT(walk->hooks->arguments[i]))
      state_give_away(state, &state->values[walk->hooks->arguments[i]]);
  state_forget(state, lost_in_calls(walk) & ~spared);
  state->has_comparison = false;
  receive_gifts(walk, &gifts, arguments, is_call(instruction) ? end_of(instruction) : 0);
  return true;
}

static void leave(struct walk *walk) {
  if (walk->depth && !walk->state.entered)
    collect_gifts(walk);
}

// What follows a call at the end of a function is another function.
static bool ends_function(const struct input *input, const struct instruction *instruction) {
  const struct region *region = input_region_around(input, instruction->address);
  return region && end_of(instruction) - region->address >= region->size;
}

// A switch compares its index, loads an entry, and jumps to that or to a base plus that.
static bool walk_cases(struct walk *walk, const struct instruction *jump) {
  const struct input *input = walk->input;
  struct state *state = &walk->state;
  const struct value *entry = &state->entry;
  struct value target = state_get(state, STEP_TEMPORARY);
  if (jump->kind != KIND_INDIRECT_JUMP || target.kind != VALUE_ADDRESS || !entry->width ||
      state->last_limit >= MOST_CASES)
    return false;
  bool is_narrow = entry->width < sizeof(uint32_t);
  bool is_absolute = entry->width == WORD && slot_at(walk->slots, loaded_from(entry)).pointer;
  uint64_t base = is_absolute ? 0 : target.origin;
  uint32_t region = input_region_at(input, jump->address);
  bool any = false;
  state->doubt++;
  state_forget_origin(state, entry->origin);
  state_forget_origin(state, target.origin);
  for (uint64_t i = 0; i <= state->last_limit && (state->followed || walk->is_thorough); i++) {
    int64_t number = number_at(input, loaded_from(entry) + i * entry->width, entry->width);
    uint64_t address =
        base + (uint64_t)number * (is_narrow ? input->target->instruction_alignment : 1);
    if (input_region_at(input, address) == region) {
      walk_later(walk, address);
      any = true;
    }
  }
  return any;
}

// Returns whether the path goes on, at the next instruction.
static bool pass_control(struct walk *walk, const struct instruction *instruction) {
  bool returns = input_is_return_thunk(walk->input, instruction);
  switch (returns ? KIND_RETURN : (enum instruction_kind)instruction->kind) {
  case KIND_CALL:
  case KIND_INDIRECT_CALL:
    return call(walk, instruction) && !ends_function(walk->input, instruction);
  case KIND_BRANCH: // A summary goes further, for the ends of its loops.
    if (!walk->is_thorough && ++walk->state.doubt > (walk->depth ? 2 * MOST_DOUBT : MOST_DOUBT))
      return false;
    walk_later(walk, instruction->target);
    return is_new_visit(walk, end_of(instruction));
  case KIND_JUMP:
  case KIND_INDIRECT_JUMP:
    if (instruction->kind == KIND_JUMP && !input_is_in_plt(walk->input, instruction->target) &&
        input_register_behind(walk->input, instruction->target) == STEP_NOTHING)
      walk_later(walk, instruction->target);
    else if (!walk_cases(walk, instruction) && call(walk, instruction))
      leave(walk);
    return false;
  case KIND_RETURN:
    leave(walk);
    return false;
  default:
    return !ends_block(instruction);
  }
}

// A string instruction loads and stores without a register.
static void copy_block(struct walk *walk, const struct step *first, const struct step *store) {
  for (const struct step *load = first; load < store; load++)
    if (load->kind == STEP_LOAD && load->result == STEP_NOTHING)
      copy_fields(walk, state_get(&walk->state, store->base), state_get(&walk->state, load->base),
                  NO_EXTENT);
}

// Does all but pass control. False outside the code.
static bool take_steps(struct walk *walk, struct instruction *instruction) {
  struct state *state = &walk->state;
  struct bytes code = input_decode(walk->input, state->address, instruction);
  if (instruction->kind == KIND_NOP || instruction->kind >= KIND_RETURN ||
      is_direct_transfer(instruction))
    return code.size;
  struct steps steps;
  input_list_steps(walk->input, code.data, instruction, &steps);
  for (unsigned i = 0; i < steps.count; i++) {
    const struct step *step = &steps.items[i];
    take_step(walk, step, end_of(instruction));
    if (step->kind == STEP_STORE && step->result == STEP_NOTHING)
      copy_block(walk, steps.items, step);
  }
  uint64_t address = input_address_from_got(walk->input, code.data, instruction);
  if (address)
    state_set(state, steps.items[steps.count - 1].result, value_from_got(&walk->outlook, address));
  state_forget(state, steps.spoiled & (MACHINE_REGISTERS | STEP_TEMPORARIES | ALL_STEP_VECTORS));
  state->has_comparison &= !(steps.spoiled & REGISTER_BIT(FLAGS_REGISTER));
  return true;
}

static bool execute(struct walk *walk) {
  struct state *state = &walk->state;
  struct instruction instruction;
  if (!take_steps(walk, &instruction))
    return false;
  bool goes_on = pass_control(walk, &instruction);
  walk->outlook.is_eager = walk->is_thorough || walk->is_giver;
  state_forget(state, STEP_TEMPORARIES);
  state->address = end_of(&instruction);
  return goes_on;
}

// A summary also needs the counter of a loop, which may outlive the pointer.
static bool is_worth_going_on(const struct walk *walk) {
  const struct state *state = &walk->state;
  return walk->is_thorough || walk->is_giver || walk->awaits_lookup || state->followed ||
         (walk->depth && state->scanned.interest) ||
         (state->has_comparison && (state->compared[0].interest || state->compared[1].interest));
}

static void run(struct walk *walk) {
  for (;;) {
    while (walk->budget && (walk->budget--, execute(walk)) && is_worth_going_on(walk))
      continue;
    if (!walk->budget || walk->taken == walk->queued)
      return;
    walk->state = walk->waiting[walk->taken++ % MOST_WAITING];
  }
}

// The lead-in is read straight through, so that it surely comes to the start.
static void lead_to(struct walk *walk, uint64_t address) {
  struct state *state = &walk->state;
  struct instruction instruction;
  while (state->address < address && take_steps(walk, &instruction)) {
    if (instruction.kind > KIND_BRANCH)
      state_start(state, 0);
    state_forget(state, is_call(&instruction) ? lost_in_calls(walk) : STEP_TEMPORARIES);
    state->address = end_of(&instruction);
  }
  state->address = address;
  walk->taken = walk->queued;
}

const struct uses *find_uses(struct flow *flow, struct start start, enum effort effort) {
  static const unsigned budgets[] = {[EFFORT_LEAST] = SMALL_BUDGET,
                                     [EFFORT_USUAL] = ADDRESS_BUDGET,
                                     [EFFORT_THOROUGH] = THOROUGH_BUDGET};
  struct walk *walk = start_walk(flow, 0, start.lead_in, budgets[effort]);
  walk->outlook = start.outlook;
  walk->outlook.is_eager = walk->is_thorough = effort == EFFORT_THOROUGH;
  walk->awaits_lookup = start.awaits_lookup;
  lead_to(walk, start.address);
  walk->outlook.is_eager = true;
  run(walk);
  return &walk->uses;
}
