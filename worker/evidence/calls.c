// What a walk does at calls and returns. It passes over a call by the callee's summary. Where that
// cannot show all, a second path goes into the callee with all that is known, and comes back.
#include "worker/evidence/walk.h"

#include "worker/ir/target.h"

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

static register_set lasting_registers(const struct input *input) {
  return ~scratch_registers(input);
}

static register_set lost_in(struct walk *walk, const struct instruction *call) {
  register_set scratch = scratch_registers(walk->input);
  bool may_keep = call->kind == KIND_CALL && walk->state.known & scratch & ~STEP_TEMPORARIES;
  return may_keep ? written_by(walk->flow, call->target) : scratch;
}

// Compilers count on memcpy and its kin giving back their first argument.
static void end_call(struct walk *walk, const struct instruction *call,
                     const struct value *target) {
  struct value first = argument_at(walk, 0);
  state_forget(&walk->state, lost_in(walk, call));
  walk->state.has_comparison = false;
  if (target->kind == VALUE_LIBRARY &&
      slot_at(walk->slots, target->origin).function->role == ROLE_RETURNS_FIRST)
    state_set(&walk->state, walk->hooks->result, first);
}

void pass_over_call(struct walk *walk, const struct instruction *call) {
  struct value target = target_of(walk, call);
  end_call(walk, call, &target);
}

void push_frame(struct walk *walk, uint64_t function, uint64_t resumption, bool is_eager) {
  struct state *state = &walk->state;
  const struct step_hooks *hooks = walk->hooks;
  struct frame frame = {.call = state->address,
                        .function = function,
                        .resumption = resumption,
                        .stack_pointer = state_get(state, hooks->stack_pointer),
                        .frame_pointer = state_get(state, hooks->frame_pointer),
                        .lasting = state_signature(state, lasting_registers(walk->input)),
                        .doubt = state->doubt,
                        .is_eager = is_eager};
  state->frames[state->entered++] = frame;
  if (hooks->link_register == STEP_NOTHING)
    state->values[hooks->stack_pointer].offset -= WORD;
}

uint64_t pop_frame(struct walk *walk) {
  struct state *state = &walk->state;
  const struct frame *frame = &state->frames[--state->entered];
  state_set(state, walk->hooks->stack_pointer, frame->stack_pointer);
  state_set(state, walk->hooks->frame_pointer, frame->frame_pointer);
  state_drop_frame(state, &frame->stack_pointer);
  state_forget(state,
               written_by(walk->flow, frame->function) & ~outputs_of(walk->flow, frame->function));
  if (!callee_at(walk->flow, frame->function)->is_straight) {
    state->scanned = state->bound = (struct value){0}; // Its loops and tests have ended.
    state->bounded = 0;
  }
  // What the callee has changed is as doubtful as the way that it took.
  if (state_signature(state, lasting_registers(walk->input) | walk->hooks->results) ==
      frame->lasting)
    state->doubt = frame->doubt;
  else
    state->is_changed_by_callee = true;
  return frame->resumption;
}

// A summary sees only the first arguments and their fields. Others lie in further registers or on
// the stack, a closure's fields point on to its variables, and an array has further entries.
static bool escapes_summary(struct walk *walk) {
  const struct step_hooks *hooks = walk->hooks;
  struct state *state = &walk->state;
  unsigned followed = 0;
  unsigned callbacks = 0;
  for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++) {
    struct value argument = argument_at(walk, i);
    unsigned beyond = argument.flags & IS_VARIED ? 0 : FOLLOWED_FIELDS * WORD;
    if (state_has_indirect_code(state, &argument) || state_holds_table(state, &argument) ||
        wraps_code(walk, argument) || state_find_entry(state, &argument, WORD, &beyond) ||
        (is_table(&argument) && lists_records(walk->slots, amount_of(&argument))))
      return true;
    callbacks |=
        (unsigned)(is_plain(&argument, VALUE_ADDRESS) && lies_in_code(walk->input, argument.origin))
        << i;
    followed |= (unsigned)(points_at_code(&argument) || state_code_fields(state, &argument)) << i;
  }
  if (followed && callbacks && __builtin_popcount(followed | callbacks) > 1)
    return true;
  for (unsigned i = 1; i <= hooks->later_arguments; i++) {
    struct value argument = state_get(state, hooks->arguments[FOLLOWED_ARGUMENTS - 1] + i);
    if (points_at_code(&argument) || state_code_fields(state, &argument))
      return true;
  }
  return state_passes_code(state, state_get(state, hooks->stack_pointer));
}

static bool may_enter(const struct walk *walk) {
  const struct state *state = &walk->state;
  for (unsigned i = 0; i < state->entered; i++)
    if (state->frames[i].call == state->address)
      return false;
  return state->entered < MOST_FRAMES && walk->helper_budget;
}

void enter_aside(struct walk *walk, uint64_t function, uint64_t resumption, bool is_eager) {
  if (!may_enter(walk))
    return;
  struct state before;
  state_copy(&before, &walk->state);
  push_frame(walk, function, resumption, is_eager);
  if (!callee_at(walk->flow, function)->is_fragment)
    state_age_cells(&walk->state);
  walk_later(walk, function);
  state_copy(&walk->state, &before);
}

// What follows a call at the end of a function is another function.
static uint64_t resumption_of(const struct input *input, const struct instruction *call) {
  const struct region *region = input_region_around(input, call->address);
  return region && end_of(call) - region->address >= region->size ? 0 : end_of(call);
}

static bool may_touch_followed(const struct walk *walk) {
  const struct state *state = &walk->state;
  if (state->followed || walk->outlook.is_eager)
    return true;
  for (register_set left = state->known & MACHINE_REGISTERS; left; left &= left - 1)
    if (state_code_fields(state, &state->values[__builtin_ctzll(left)]))
      return true;
  return false;
}

// Returns whether a second path goes into the callee.
static bool call_function(struct walk *walk, const struct instruction *call,
                          const struct value *target, struct value *arguments,
                          struct gifts *gifts) {
  bool is_fragment = callee_at(walk->flow, target->origin)->is_fragment;
  bool is_giver = asks_for_giver(walk, target);
  const struct summary *summary = summary_for(walk, target->origin, is_giver);
  bool enters = is_giver || (is_fragment && may_touch_followed(walk)) ||
                (summary && summary->giver.hands_out_code) || escapes_summary(walk);
  apply_summary(walk, summary, arguments, gifts);
  if (enters && is_call(call))
    enter_aside(walk, target->origin, resumption_of(walk->input, call),
                !walk->depth && (is_giver || (is_fragment && walk->outlook.is_eager)));
  else if (enters) // A tail call needs no frame.
    walk_later(walk, target->origin);
  return enters;
}

// It surely comes back, so no other path need pass over it.
static bool enter_piece(struct walk *walk, const struct instruction *call,
                        const struct value *target) {
  uint64_t function = target->origin;
  if (!is_call(call) || walk->helper_budget < LONGEST_FRAGMENT || !may_enter(walk))
    return false;
  if (walk->patching ? !may_help_patcher(walk, function)
                     : !callee_at(walk->flow, function)->is_straight || !may_touch_followed(walk))
    return false;
  bool is_eager = walk->outlook.is_eager || asks_for_giver(walk, target);
  push_frame(walk, function, resumption_of(walk->input, call), !walk->depth && is_eager);
  return true;
}

uint64_t take_return(struct walk *walk) {
  if (walk->state.entered) {
    uint64_t resumption = pop_frame(walk);
    return resumption && walk_is_new_at(walk, resumption) ? resumption : 0;
  }
  if (walk->depth)
    collect_gifts(walk);
  return 0;
}

uint64_t take_call(struct walk *walk, const struct instruction *call) {
  struct state *state = &walk->state;
  struct value target = target_of(walk, call);
  if (call_tls_descriptor(walk, &target))
    return end_of(call);
  struct value arguments[FOLLOWED_ARGUMENTS];
  struct gifts gifts;
  gifts.count = 0;
  bool is_entered = false;
  uint64_t resumption = is_call(call) ? resumption_of(walk->input, call) : 0;
  if (target.form == FORM_PLAIN && target.flags & (IS_MOVED | IS_VARIED))
    note_use(walk, USED_TO_ENTER, target, NO_EXTENT, 1);
  if (is_call(call))
    note_own_address(walk, &target);
  if (target.kind == VALUE_LIBRARY) {
    const struct library_function *function = slot_at(walk->slots, target.origin).function;
    state_age_cells(state);
    call_library(walk, function);
    call_runtime(walk, function, &gifts);
    if (function->role == ROLE_NEVER_RETURNS)
      return 0;
  } else if (is_plain(&target, VALUE_ADDRESS) && !target.flags && !target.is_guessed) {
    wrap_closure(walk, target.origin);
    if (enter_piece(walk, call, &target))
      return target.origin;
    is_entered = call_function(walk, call, &target, arguments, &gifts);
    if (!callee_at(walk->flow, target.origin)->may_return)
      return 0;
  } else if (!walk->depth && !state->entered && target.kind == VALUE_UNKNOWN && !target.width) {
    for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++)
      note_unseen(walk, argument_at(walk, i));
  }
  for (unsigned i = 0; target.kind != VALUE_LIBRARY && i < FOLLOWED_ARGUMENTS; i++)
    if (state->known & REGISTER_BIT(walk->hooks->arguments[i]))
      state_lend(state, &state->values[walk->hooks->arguments[i]]);
  if (target.kind != VALUE_LIBRARY)
    state_age_cells(state);
  end_call(walk, call, &target);
  receive_gifts(walk, &gifts, arguments, resumption);
  if (!is_call(call))
    return take_return(walk);
  return is_entered ? walk_after_others(walk, resumption) : resumption;
}
