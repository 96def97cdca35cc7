// Inlined code. A run with `inlined_at` claims that the machine is as in the original after that
// call, but for the return address, which was never stored. That holds as long as no instruction
// uses the frame, and control leaves only for what follows the call, or by making it after all.
#include "worker/verify/check.h"

enum {
  LONGEST_IDLE_PATH = 4096,
};

static bool is_same(struct place a, struct place b) {
  return a.inlined_at == b.inlined_at && a.address == b.address;
}

// Besides nops and jumps, a direct call and a return only lead from one place to another.
static struct place idle_towards(struct check *check, struct place place, struct place goal) {
  for (unsigned steps = 0; !is_same(place, goal) && steps < LONGEST_IDLE_PATH; steps++) {
    struct decoded decoded = decode_old(check, place.address);
    uint64_t definition = place.inlined_at ? definition_behind_stub(check, place.address) : 0;
    if (definition && definition != place.address)
      place.address = definition;
    else if (decoded.is.kind == KIND_JUMP)
      place.address = decoded.is.target;
    else if (lift(check, &decoded).kind == MEANS_NOTHING)
      place.address = after(&decoded);
    else if (!place.inlined_at && decoded.is.kind == KIND_CALL)
      place = (struct place){place.address, decoded.is.target};
    else if (place.inlined_at && decoded.is.kind == KIND_RETURN &&
             check->target->calls->is_plain_return(&decoded))
      place = (struct place){0, place.inlined_at + decode_old(check, place.inlined_at).is.size};
    else
      break;
  }
  return place;
}

bool same_place_through_calls(struct check *check, struct place actual, struct place expected) {
  struct place reached = idle_towards(check, expected, actual);
  return is_same(idle_towards(check, actual, reached), reached);
}

// Whether the run goes on from the load of a cloned table, all of whose entries are checked.
static bool ends_dispatch(const struct check *check, const struct run *run) {
  for (uint64_t inlined_at = run->inlined_at; run->inlined_at == inlined_at; run--) {
    if (run->kind == RUN_DISPATCH)
      return true;
    if (run == check->runs[check->piece].items ||
        (run->kind != RUN_COPY && run->kind != RUN_REPLACED))
      break;
  }
  return false;
}

static bool is_frameless(struct check *check, const struct run *run,
                         const struct decoded *decoded) {
  uint8_t kind = decoded->is.kind;
  if (kind == KIND_INDIRECT_JUMP ? run->kind != RUN_GUESS && !ends_dispatch(check, run)
                                 : is_call(&decoded->is) || kind > KIND_JUMP)
    return false;
  struct effects effects = effects_of_decoded(check, decoded);
  return !((effects.reads | effects.writes) & check->target->calls->frame_registers);
}

bool enter_run(struct check *check, const struct run *run) {
  check->run = run;
  check->inlined_at = run ? run->inlined_at : 0;
  if (!check->inlined_at)
    return true;
  decode_old_into(check, run->inlined_at, &check->inlined_call);
  if (!is_call(&check->inlined_call.is) ||
      run->inlined_at - check->function->original >= check->function->original_size)
    return reject(check, run->address, "inlined code stands for no call of the function");
  if (is_inserted(run) || run->kind == RUN_PASS_ON)
    return true;
  const struct fde *fde = frames_find(&check->verifier->input.frames, run->original);
  if (!fde || fde->lsda)
    return reject(check, run->address, "inlined code would lose its exception table");
  uint64_t end = run->original + (run->kind == RUN_COPY ? run->size : 1);
  for (uint64_t address = run->original; address < end;) {
    struct decoded decoded = decode_old(check, address);
    if (!is_frameless(check, run, &decoded))
      return reject(check, run->address, "%#" PRIx64 " needs the frame that inlining left out",
                    address);
    address = after(&decoded);
  }
  return true;
}
