// What is known where a walk starts. The code before that place is read straight through.
#include "worker/evidence/walk.h"

#include "worker/ir/target.h"

enum {
  LONGEST_PRELUDE = 8192, // In bytes.
};

// An outlined piece of the caller may set any register.
static void read_fragment(struct walk *walk, const struct instruction *call) {
  struct state *state = &walk->state;
  push_frame(walk, call->target, end_of(call), false);
  state->address = call->target;
  struct instruction instruction;
  while (take_steps(walk, &instruction) && instruction.kind != KIND_RETURN)
    state->address = instruction.kind == KIND_JUMP ? instruction.target : end_of(&instruction);
  pop_frame(walk);
}

static void pass_by(struct walk *walk, const struct instruction *instruction) {
  if (instruction->kind == KIND_CALL && callee_at(walk->flow, instruction->target)->is_straight)
    read_fragment(walk, instruction);
  else if (is_call(instruction))
    pass_over_call(walk, instruction);
  state_forget(&walk->state, STEP_TEMPORARIES);
}

// Registers may have been pointed into the frame long before the start. So the function is read
// straight through from its entry, once for all its starts. What follows a jump or a return is
// taken to be reached from the last branch.
void read_prelude(struct walk *walk, const struct start *start) {
  struct prelude *prelude = &walk->flow->prelude;
  struct state *state = &walk->state;
  if (start->lead_in - start->entry > LONGEST_PRELUDE)
    return;
  if (prelude->entry != start->entry || prelude->state.address > start->lead_in) {
    prelude->entry = start->entry;
    state_start(&prelude->state, start->entry);
    state_start(&prelude->branched, start->entry);
  }
  state_copy(state, &prelude->state);
  struct instruction instruction;
  while (state->address < start->lead_in && take_steps(walk, &instruction)) {
    pass_by(walk, &instruction);
    if (instruction.kind == KIND_BRANCH) {
      state_keep_pointers(state, walk->slots);
      state_copy(&prelude->branched, state);
    } else if (ends_block(&instruction)) {
      state_copy(state, &prelude->branched);
    }
    state->address = end_of(&instruction);
  }
  state_copy(&prelude->state, state);
  state_keep_pointers(state, walk->slots);
  state->address = start->lead_in;
  walk->uses.count = 0;
}

// The lead-in is read straight through, so that it surely comes to the start.
void lead_to(struct walk *walk, uint64_t address) {
  struct state *state = &walk->state;
  struct instruction instruction;
  while (state->address < address && take_steps(walk, &instruction)) {
    if (instruction.kind > KIND_BRANCH)
      state_start(state, 0);
    pass_by(walk, &instruction);
    state->address = end_of(&instruction);
  }
  state->address = address;
  walk->taken = walk->queued;
}
