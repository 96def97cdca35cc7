#include "worker/evidence/walk.h"

#include "worker/ir/target.h"

enum {
  // In instructions.
  SMALL_BUDGET = 40,
  ADDRESS_BUDGET = 600,
  THOROUGH_BUDGET = 6000,
  FADING_COST = 6, // Most closures are only called, and then linger on the stack.
  MOST_CASES = 32,
  PATIENCE = 6, // In turns.
  MOST_PROBES = 8,
};

struct flow *flow_create(const struct slots *slots) {
  struct flow *flow = arena_new(&slots->input->arena, struct flow);
  flow->input = slots->input;
  flow->slots = slots;
  return flow;
}

struct walk *walk_start(struct flow *flow, unsigned depth, uint64_t address, unsigned budget) {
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
  walk->budget = walk->helper_budget = walk->giver_budget = budget;
  walk->taken = walk->queued = walk->uses.count = 0;
  walk->gifts.count = 0;
  state_start(&walk->state, address);
  return walk;
}

// Two places of one loop must not keep taking each other's slot.
static struct visit *visit_at(struct walk *walk, uint64_t address) {
  struct visit *visit = NULL;
  for (size_t i = 0; i < MOST_PROBES; i++) {
    visit = &walk->visits[(memo_slot(address) + i) % VISIT_SLOTS];
    if (visit->walk != walk->number)
      break;
    if (visit->address == address)
      return visit;
  }
  *visit = (struct visit){.address = address, .walk = walk->number};
  return visit;
}

bool walk_is_new_at(struct walk *walk, uint64_t address) {
  // The many addresses that an array or a callee may give must not use up each other's visits.
  uint64_t subjects = walk->is_thorough ? 0 : state_subjects(&walk->state);
  struct visit *visit = visit_at(walk, state_context(&walk->state, address) + mix(subjects, 0));
  if (visit->count == MOST_VISITS)
    return false;
  uint64_t whole = walk->patching ? patcher_signature(&walk->state)
                                  : state_signature(&walk->state, ~STEP_TEMPORARIES);
  uint32_t signature = (uint32_t)(whole >> 32);
  for (uint32_t i = 0; i < visit->count; i++)
    if (visit->signatures[i] == signature)
      return false;
  visit->signatures[visit->count++] = signature;
  return true;
}

static bool is_full(const struct walk *walk) {
  return walk->queued - walk->taken == MOST_WAITING;
}

static struct state *enqueue(struct walk *walk, uint64_t address) {
  struct state *later = &walk->waiting[walk->queued++ % MOST_WAITING];
  state_copy(later, &walk->state);
  later->address = address;
  return later;
}

void walk_later(struct walk *walk, uint64_t address) {
  if (!is_full(walk) && walk_is_new_at(walk, address))
    enqueue(walk, address);
}

uint64_t walk_after_others(struct walk *walk, uint64_t address) {
  if (is_full(walk) || !address)
    return address;
  enqueue(walk, address)->patience = PATIENCE;
  return 0;
}

// Returns whether there is another path.
static bool take_next_path(struct walk *walk) {
  struct state *state = &walk->state;
  while (walk->taken != walk->queued) {
    state_copy(state, &walk->waiting[walk->taken++ % MOST_WAITING]);
    if (!state->patience)
      return true;
    if (--state->patience && walk->taken != walk->queued && walk->helper_budget) {
      enqueue(walk, state->address);
      continue;
    }
    state->patience = 0;
    if (walk_is_new_at(walk, state->address))
      return true;
  }
  return false;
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
  for (uint64_t i = 0;
       i <= state->last_limit && (state_follows(state) || walk->outlook.is_eager || walk->patching);
       i++) {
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

// A summary goes further than other walks, for the ends of its loops, and so does a callee.
static bool is_too_doubtful(const struct walk *walk) {
  unsigned most = walk->depth || walk->state.entered ? 2 * MOST_DOUBT : MOST_DOUBT;
  return walk->state.doubt > most;
}

// In a callee that is to hand out an address, only the branches since its forming count.
static void add_doubt(struct walk *walk) {
  struct state *state = &walk->state;
  if (walk->is_thorough || walk->patching)
    return;
  if (walk->is_giver || state_is_eager(state)) {
    uint64_t subjects = state_subjects(state);
    if (!(subjects & state->doubted))
      state->doubt = state->entered ? state->frames[state->entered - 1].doubt : 0;
    state->doubted = subjects;
  }
  state->doubt++;
}

// Returns where the path goes on, or zero.
static uint64_t pass_control(struct walk *walk, const struct instruction *instruction) {
  if (is_direct_branch(instruction) && instruction->target <= instruction->address)
    go_round_loop(&walk->state);
  bool returns = input_is_return_thunk(walk->input, instruction);
  switch (returns ? KIND_RETURN : (enum instruction_kind)instruction->kind) {
  case KIND_CALL:
  case KIND_INDIRECT_CALL:
    return take_call(walk, instruction);
  case KIND_BRANCH:
    add_doubt(walk);
    if (is_too_doubtful(walk))
      return 0;
    walk_later(walk, instruction->target);
    return walk_is_new_at(walk, end_of(instruction)) ? end_of(instruction) : 0;
  case KIND_JUMP:
  case KIND_INDIRECT_JUMP:
    if (instruction->kind == KIND_JUMP && !input_is_in_plt(walk->input, instruction->target) &&
        input_register_behind(walk->input, instruction->target) == STEP_NOTHING) {
      walk_later(walk, instruction->target);
      return 0;
    }
    return walk_cases(walk, instruction) ? 0 : take_call(walk, instruction);
  case KIND_RETURN:
    return take_return(walk);
  default:
    return ends_block(instruction) ? 0 : end_of(instruction);
  }
}

// A string instruction loads and stores without a register.
static void copy_block(struct walk *walk, const struct step *first, const struct step *store) {
  for (const struct step *load = first; load < store; load++)
    if (load->kind == STEP_LOAD && load->result == STEP_NOTHING)
      copy_fields(walk, state_get(&walk->state, store->base), state_get(&walk->state, load->base),
                  NO_EXTENT);
}

bool take_steps(struct walk *walk, struct instruction *instruction) {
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

static void set_eagerness(struct walk *walk) {
  walk->outlook.is_eager = walk->is_thorough || walk->is_giver || state_is_eager(&walk->state);
}

// Callees have a budget of their own, so that they do not cut the caller's walk short.
static bool execute(struct walk *walk) {
  struct state *state = &walk->state;
  unsigned *budget = state->entered ? &walk->helper_budget : &walk->budget;
  budget = state_is_eager(state) ? &walk->giver_budget : budget;
  if (!*budget)
    return false;
  *budget -= (unsigned)min_u64(*budget, state_is_fading(state) ? FADING_COST : 1);
  struct instruction instruction;
  if (!take_steps(walk, &instruction))
    return false;
  state->address = pass_control(walk, &instruction);
  set_eagerness(walk);
  state_forget(state, STEP_TEMPORARIES);
  return state->address;
}

// A summary also needs the counter of a loop, which may outlive the pointer.
static bool is_worth_going_on(const struct walk *walk) {
  const struct state *state = &walk->state;
  return walk->outlook.is_eager || walk->awaits_lookup || walk->patching || state_follows(state) ||
         (state->entered && state->frames->is_eager) || (walk->depth && state->scanned.interest) ||
         (state->has_comparison && (state->compared[0].interest || state->compared[1].interest));
}

void walk_run(struct walk *walk) {
  for (;;) {
    while (walk->budget && execute(walk) && is_worth_going_on(walk))
      continue;
    if (!walk->budget || !take_next_path(walk))
      return;
    set_eagerness(walk);
  }
}

const struct uses *find_uses(struct flow *flow, struct start start, enum effort effort) {
  static const unsigned budgets[] = {[EFFORT_LEAST] = SMALL_BUDGET,
                                     [EFFORT_USUAL] = ADDRESS_BUDGET,
                                     [EFFORT_THOROUGH] = THOROUGH_BUDGET};
  struct walk *walk = walk_start(flow, 0, start.lead_in, budgets[effort]);
  read_prelude(walk, &start);
  walk->outlook = start.outlook;
  walk->outlook.is_eager = walk->is_thorough = effort == EFFORT_THOROUGH;
  walk->awaits_lookup = start.awaits_lookup;
  lead_to(walk, start.address);
  walk->outlook.is_eager = true;
  walk_run(walk);
  return &walk->uses;
}
