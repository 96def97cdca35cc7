// The runs that stand for a call or an indirect jump: tallies, guesses, and the calls that inlining
// put off.
#include "worker/verify/calls.h"
#include "worker/verify/execution.h"

enum {
  TALLY_SIZE = 2 * sizeof(uint64_t),
};

static struct new_code code_of_run(const struct check *check, const struct run *run) {
  uint64_t offset = run->address - check->function->pieces[check->piece].address;
  return (struct new_code){
      {check->new_code[check->piece].data + offset, run->size}, run->address, 0};
}

static int64_t stack_change(const struct check *check, const struct decoded *decoded) {
  struct meaning meaning = lift(check, decoded);
  if (meaning.kind == MEANS_PUSH)
    return (int64_t)meaning.value;
  bool adds = meaning.kind == MEANS_ADDRESS && meaning.result == check->target->stack_register;
  return adds || meaning.kind == MEANS_POP ? -(int64_t)meaning.value : 0;
}

// The frame is the original's throughout. A fault in reading the operand is that of the original.
static bool check_surroundings(struct check *check, const struct run *run,
                               const struct decoded *original) {
  uint64_t context =
      is_call(&original->is) && run->kind != RUN_TALLY ? after(original) - 1 : original->is.address;
  int64_t depth = 0;
  for (uint64_t address = run->address; address < run->address + run->size;) {
    struct decoded copy = decode_new(check, address);
    if (!check_unwind_state(check, address, context, depth) ||
        !check_unwind_state(check, after(&copy) - 1, context, depth) ||
        (run->kind != RUN_TALLY && !check_call_site(check, &copy, original)))
      return false;
    depth += stack_change(check, &copy);
    address = after(&copy);
  }
  return true;
}

static bool check_tally(struct check *check, const struct run *run,
                        const struct decoded *transfer) {
  const struct section *counters = check->verifier->counters;
  struct new_code code = code_of_run(check, run);
  uint64_t address = 0;
  if (!check->target->calls->match_tally(&code, transfer, &address) || code.bytes.size)
    return reject(check, run->address, "the run is no tally of %#" PRIx64, run->original);
  if (!counters || address < counters->header.sh_addr ||
      address - counters->header.sh_addr + TALLY_SIZE > counters->header.sh_size)
    return reject(check, run->address, "inserted code touches memory that is no counter");
  return check_dead(check, run->address, code.spoiled, run->original) &&
         check_arrival(check, run->address, code.address, run->original);
}

// A guess that is wrong must lead to the transfer itself, and not to another guess.
static bool check_miss(struct check *check, const struct run *run, uint64_t transfer, uint64_t miss,
                       register_set spoiled) {
  struct run room;
  const struct run *reached = first_run_that_acts(check, miss, &room);
  if (!reached || reached->kind == RUN_GUESS)
    return reject(check, run->address, "a wrong guess does not lead to the original's transfer");
  return check_dead(check, run->address, spoiled, transfer) &&
         check_arrival(check, run->address, miss, transfer);
}

// The stub must do nothing but jump through that slot, with registers that the test spoils too.
static bool match_slot_test(struct check *check, struct new_code *code, uint64_t stub_address,
                            struct guess_test *test) {
  struct execution stub = {.check = check};
  struct content destination = execute_stub(&stub, stub_address);
  uint64_t slot = 0;
  return check->target->calls->match_slot_guess(code, &slot, test) &&
         destination.kind == CONTENT_LOADED && destination.number == slot && !destination.added &&
         !(stub.written & ~code->spoiled);
}

// The jump of the PLT stub to which a direct transfer leads. KIND_INVALID if there is none.
static struct decoded jump_of_stub(const struct check *check, const struct decoded *transfer) {
  struct decoded jump = decode_old(check, skip_idle_code(check, transfer->is.target));
  if (!is_direct_transfer(&transfer->is) || jump.is.kind != KIND_INDIRECT_JUMP ||
      jump.is.use != USE_MEMORY)
    jump.is.kind = KIND_INVALID;
  return jump;
}

static bool match_test(struct check *check, struct new_code *code, const struct decoded *transfer,
                       struct guess_test *test) {
  const struct call_matchers *matchers = check->target->calls;
  if (!is_direct_transfer(&transfer->is))
    return matchers->match_guess(code, transfer, test);
  if (matchers->match_slot_guess)
    return match_slot_test(check, code, transfer->is.target, test);
  struct decoded jump = jump_of_stub(check, transfer);
  return matchers->match_guess(code, &jump, test);
}

// The test comes before a copy of `setter`, in a register that this overwrites, and the branch
// after.
static bool match_early_test(struct check *check, struct new_code *code,
                             const struct decoded *setter, const struct decoded *transfer,
                             struct guess_test *test) {
  const struct call_matchers *matchers = check->target->calls;
  struct decoded jump = jump_of_stub(check, transfer);
  struct decoded copy;
  register_set borrowed = 0;
  struct effects effects = effects_of_decoded(check, setter);
  return matchers->match_early_guess &&
         matchers->match_early_guess(code, &jump, &copy, &borrowed, test) &&
         effects.kills & ~effects.reads & borrowed &&
         !((effects.reads | effects.writes) & REGISTER_BIT(FLAGS_REGISTER)) &&
         check_same_instruction(check, setter, copy.is.address);
}

register_set reloaded_by(const struct check *check, const struct run *run) {
  const struct call_matchers *matchers = check->target->calls;
  if (run->kind != RUN_RESTORE || !matchers->match_reload)
    return 0;
  struct bytes bytes = image_bytes_at(&check->verifier->output.image, run->address);
  struct new_code code = {{bytes.data, min_u64(bytes.size, run->size)}, run->address, 0};
  register_set borrowed = 0;
  return matchers->match_reload(&code, &borrowed) && !code.bytes.size ? borrowed : 0;
}

// A hit must not need the borrowed register, and a miss must reload it first. Moves the miss past
// that.
static bool check_borrowed(struct check *check, const struct run *run, struct guess_test *test) {
  struct run room;
  const struct run *reload = run_at(check, test->miss, &room);
  if (!reload || reload->address != test->miss || reloaded_by(check, reload) != test->borrowed ||
      !is_overwritten_unread(check, test->value, (uint8_t)__builtin_ctzll(test->borrowed)))
    return reject(check, run->address, "the guess loses the value of a register");
  test->miss += reload->size;
  return true;
}

static bool check_guessed_transfer(struct check *check, const struct run *run,
                                   const struct decoded *original) {
  bool is_early = original->is.kind == KIND_PLAIN;
  struct decoded transfer = is_early ? decode_old(check, after(original)) : *original;
  struct new_code code = code_of_run(check, run);
  struct guess_test test = {0};
  if (!(is_early ? match_early_test(check, &code, original, &transfer, &test)
                 : match_test(check, &code, &transfer, &test)) ||
      code.bytes.size)
    return reject(check, run->address, "the guess does not test where %#" PRIx64 " goes",
                  transfer.is.address);
  // A guess may use the place of the return address, which only a call is sure to overwrite.
  if (is_call(&transfer.is) == (run->inlined_at != 0))
    return reject(check, run->address, "the guess stands for no call");
  code.spoiled &= ~check->target->link_register;
  uint64_t callee = test.value;
  if (callee >= check->verifier->new_start)
    return reject(check, run->address, "the guess is no address of the input");
  return (!test.borrowed || check_borrowed(check, run, &test)) &&
         check_miss(check, run, transfer.is.address, test.miss, code.spoiled) &&
         check_dead(check, run->address, code.spoiled, callee) &&
         check_arrival_in(check, run->inlined_at ? run->inlined_at : transfer.is.address,
                          run->address, code.address, callee);
}

static bool match_gate_test(struct check *check, struct new_code *code, uint64_t stub,
                            struct guess_test *test) {
  const struct call_matchers *matchers = check->target->calls;
  if (!matchers->match_gate)
    return match_slot_test(check, code, stub, test);
  struct decoded jump =
      jump_of_stub(check, &(struct decoded){.is = {.target = stub, .kind = KIND_JUMP}});
  return matchers->match_gate(code, &jump, check->old_code, test);
}

// The frame is that of the function's start. A miss must reach the stub itself, not the gate again.
static bool check_gate(struct check *check, const struct run *run) {
  const struct decoded start = {.is.address = check->function->original};
  struct new_code code = code_of_run(check, run);
  struct guess_test test = {0};
  struct run room;
  if (!match_gate_test(check, &code, run->original, &test) || code.bytes.size ||
      test.value != start.is.address || first_run_that_acts(check, test.miss, &room))
    return reject(check, run->address, "the gate does not test where %#" PRIx64 " goes",
                  run->original);
  return check_arrival(check, run->address, test.miss, run->original) &&
         check_dead(check, run->address, code.spoiled, test.value) &&
         check_arrival(check, run->address, code.address, test.value) &&
         check_surroundings(check, run, &start);
}

static bool check_guessed_case(struct check *check, const struct run *run,
                               const struct mapped_clone *clone) {
  struct decoded first = decode_new(check, run->address);
  struct decoded second = decode_new(check, after(&first));
  struct meaning compare = lift(check, &first);
  struct meaning branch = lift(check, &second);
  if (compare.kind != MEANS_COMPARE || compare.second != MEANING_NO_REGISTER ||
      branch.kind != MEANS_BRANCH || branch.condition != WHEN_NOT_EQUAL ||
      after(&second) != run->address + run->size)
    return reject(check, run->address, "the guess does not test the index of %#" PRIx64,
                  run->original);
  return check_miss(check, run, run->original, branch.value, REGISTER_BIT(FLAGS_REGISTER)) &&
         check_case(check, clone, &compare, after(&second));
}

static bool check_pass_on(struct check *check, const struct run *run) {
  struct decoded call = decode_new(check, run->address);
  if (call.is.flags & IS_LANDING_MARKER && lift(check, &call).kind == MEANS_NOTHING)
    call = decode_new(check, after(&call));
  if (!run->inlined_at || !is_call(&call.is) || after(&call) != run->address + run->size)
    return reject(check, run->address, "the run is no call out of inlined code");
  struct decoded jump = decode_old(check, skip_idle_code(check, run->original));
  if (call.is.kind == KIND_INDIRECT_CALL &&
      !check->target->calls->has_same_destination(&jump, &call))
    return reject(check, run->address, "the call does not go where %#" PRIx64 " does",
                  run->original);
  return (call.is.kind == KIND_INDIRECT_CALL ||
          check_arrival_in(check, 0, call.is.address, call.is.target, run->original)) &&
         check_arrival_in(check, 0, call.is.address, after(&call), after(&check->inlined_call));
}

bool check_call_run(struct check *check, const struct run *run) {
  if (is_gate(check->function, run))
    return check_gate(check, run);
  struct decoded original = decode_old(check, run->original);
  if (run->kind == RUN_RESTORE)
    return check_arrival(check, run->address, run->address + run->size, run->original) &&
           check_surroundings(check, run, &original);
  const struct mapped_clone *clone = clone_for_load(check, run->original);
  bool is_right = run->kind == RUN_TALLY     ? check_tally(check, run, &original)
                  : run->kind == RUN_PASS_ON ? check_pass_on(check, run)
                  : clone                    ? check_guessed_case(check, run, clone)
                                             : check_guessed_transfer(check, run, &original);
  return is_right && check_surroundings(check, run, &original);
}
