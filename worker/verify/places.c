// Old addresses stand for themselves, and new ones for what the address map says. Two places of the
// original are the same if only nops and jumps lie between them, so a copy may drop or thread
// those.
#include <limits.h>

#include "common/elf/machine.h"
#include "worker/verify/check.h"

enum {
  LONGEST_IDLE_PATH = 4096, // In instructions: a page of one-byte nops.
  LONGEST_INSERTED_PATH = 64,
  LONGEST_LIVENESS_SEARCH = 24,
  NEARBY_RUNS = 3,
};

#define SCATTER 0x9e3779b97f4a7c15 // Multiplying by it hashes a number into the top bits.

static void decode_in(const struct check *check, struct bytes code, uint64_t address,
                      struct decoded *decoded) {
  decoded->code = code.data;
  if (code.size)
    check->target->decode(code, address, &decoded->is);
  else
    decoded->is = (struct instruction){.address = address, .kind = KIND_INVALID};
}

static struct bytes from_offset(struct bytes bytes, uint64_t offset) {
  return (struct bytes){bytes.data + offset, bytes.size - offset};
}

static void decode_input(const struct check *check, uint64_t address, struct decoded *decoded) {
  uint64_t offset = address - check->function->original;
  decode_in(check,
            offset < check->old_code.size ? from_offset(check->old_code, offset)
                                          : image_bytes_at(&check->verifier->input.image, address),
            address, decoded);
}

// A jump out of an FDE to one instruction, which then jumps back, is as good as that instruction.
static struct decoded see_through_veneer(const struct check *check, struct decoded jump) {
  struct decoded moved;
  decode_input(check, jump.is.target, &moved);
  if (moved.is.kind != KIND_PLAIN || moved.is.use != USE_NONE || moved.is.size != jump.is.size ||
      !check->target->may_be_moved(&jump, &moved))
    return jump;
  struct decoded back;
  decode_input(check, after(&moved), &back);
  const struct frames *frames = &check->verifier->input.frames;
  if (back.is.kind != KIND_JUMP || back.is.target != after(&jump) ||
      !frames_find(frames, jump.is.address) || frames_find(frames, moved.is.address))
    return jump;
  moved.is.address = jump.is.address;
  return moved;
}

void decode_old_into(const struct check *check, uint64_t address, struct decoded *decoded) {
  decode_input(check, address, decoded);
  if (check->target->may_be_moved && decoded->is.kind == KIND_JUMP)
    *decoded = see_through_veneer(check, *decoded);
}

void decode_new_into(const struct check *check, uint64_t address, struct decoded *decoded) {
  struct bytes piece = check->new_code[check->piece];
  uint64_t offset = address - check->function->pieces[check->piece].address;
  decode_in(check,
            offset < piece.size ? from_offset(piece, offset)
                                : image_bytes_at(&check->verifier->output.image, address),
            address, decoded);
}

struct meaning lift(const struct check *check, const struct decoded *decoded) {
  struct meaning meaning = {
      .result = MEANING_NO_REGISTER, .first = MEANING_NO_REGISTER, .second = MEANING_NO_REGISTER};
  if (decoded->is.kind == KIND_NOP) {
    meaning.kind = MEANS_NOTHING;
  } else if (decoded->is.kind == KIND_JUMP || decoded->is.kind == KIND_CALL) {
    meaning.kind = decoded->is.kind == KIND_JUMP ? MEANS_JUMP : MEANS_CALL;
    meaning.value = decoded->is.target;
  } else if (decoded->is.kind != KIND_INVALID) {
    check->target->lift(decoded, &meaning);
  }
  return meaning;
}

// Most instructions are short and recur, and finding their effects is slow.
struct effects effects_of_decoded(const struct check *check, const struct decoded *decoded) {
  uint64_t size = decoded->is.size;
  uint64_t encoding = size < sizeof encoding ? load_le(decoded->code, size) << CHAR_BIT | size : 0;
  struct remembered_effects *slot =
      &check->verifier->effects[encoding * SCATTER >> (64 - REMEMBERED_EFFECTS_BITS)];
  if (!encoding || slot->encoding != encoding) {
    slot->encoding = encoding;
    check->target->effects(&check->verifier->disassembler, decoded->code, &decoded->is,
                           &slot->effects);
  }
  return slot->effects;
}

// Follows nops and jumps until `goal`, or something else.
static uint64_t idle_towards(const struct check *check, uint64_t address, uint64_t goal) {
  for (unsigned steps = 0; address != goal && steps < LONGEST_IDLE_PATH; steps++) {
    struct decoded decoded = decode_old(check, address);
    if (decoded.is.kind == KIND_JUMP)
      address = decoded.is.target;
    else if (decoded.is.kind == KIND_NOP ||
             (decoded.is.flags & IS_LANDING_MARKER && lift(check, &decoded).kind == MEANS_NOTHING))
      address = after(&decoded);
    else
      break;
  }
  return address;
}

uint64_t skip_idle_code(const struct check *check, uint64_t address) {
  return idle_towards(check, address, UINT64_MAX);
}

static bool same_place(const struct check *check, uint64_t actual, uint64_t expected) {
  uint64_t reached = idle_towards(check, expected, actual);
  return reached == actual || idle_towards(check, actual, reached) == reached;
}

const struct run *run_at(const struct check *check, uint64_t address, struct run *room) {
  const run_vector *own = &check->runs[check->piece];
  const struct run *end = check->run ? own->items + own->count : NULL;
  for (const struct run *run = check->run;
       run && run < end && run < check->run + NEARBY_RUNS && run->address <= address; run++)
    if (address - run->address < run->size)
      return run;
  for (size_t i = 0; i < CODE_PIECES; i++) {
    const run_vector *runs = &check->runs[i];
    if (address - check->function->pieces[i].address < check->function->pieces[i].size)
      return &runs->items[directory_lower_bound(&check->run_directories[i], runs, address + 1) - 1];
  }
  const struct mapped_function *function = NULL;
  return map_index_peek(check->verifier->index, address, &function, room) ? room : NULL;
}

const struct mapped_patch *patch_over(const struct check *check, uint64_t address) {
  const struct address_map *map = &check->verifier->map;
  const struct mapped_patch *patch =
      directory_floor(&check->verifier->patch_directory, &map->patches, address);
  return patch && address - patch->address < patch->size ? patch : NULL;
}

const struct run *run_after_inserted(const struct check *check, const struct run *run,
                                     struct run *room) {
  struct decoded first;
  decode_new_into(check, run->address, &first);
  return run_at(check, first.is.kind == KIND_JUMP ? first.is.target : run->address + run->size,
                room);
}

// Stops at old code with NULL, and in a circle with one of its runs.
static const struct run *pass_inserted(const struct check *check, const struct run *run,
                                       struct run *room) {
  for (unsigned steps = 0; run && is_inserted(run) && steps < LONGEST_INSERTED_PATH; steps++)
    run = run_after_inserted(check, run, room);
  return run;
}

const struct run *first_run_that_acts(const struct check *check, uint64_t address,
                                      struct run *room) {
  const struct run *run = pass_inserted(check, run_at(check, address, room), room);
  return run && is_inserted(run) ? NULL : run;
}

// A circle of inserted jumps would satisfy every claim, and never do the original's next step.
static bool makes_progress(const struct check *check, const struct run *run, uint64_t expected) {
  struct run room;
  run = pass_inserted(check, run, &room);
  if (!run || !is_inserted(run))
    return true;
  // Unless the original idles for ever too.
  struct decoded last = decode_old(check, skip_idle_code(check, expected));
  return last.is.kind == KIND_JUMP || last.is.kind == KIND_NOP;
}

// Dropping the function that jumps would not help: its old code goes the same way.
bool check_not_overwritten(struct check *check, uint64_t source, uint64_t destination,
                           bool is_reached) {
  const struct mapped_patch *patch = patch_over(check, destination);
  if (!patch || (patch->kind == PATCH_TRAP ? !is_reached : patch->address == destination))
    return true;
  check->failure.function = patch->function;
  return reject(check, source, "control goes to %#" PRIx64 ", which a patch overwrote",
                destination);
}

bool check_possible_case(struct check *check, uint64_t source, uint64_t destination) {
  const struct mapped_patch *patch = patch_over(check, destination);
  uint64_t at = patch ? patch->address : UINT64_MAX;
  while (at < destination)
    at += max_u64(decode_old(check, at).is.size, 1);
  return at != destination || check_not_overwritten(check, source, destination, false);
}

bool is_barrier(const struct check *check, const struct run *run) {
  return run->kind == RUN_PADDING &&
         machine_for(check->target->machine)
                 ->barrier_size(image_bytes_at(&check->verifier->output.image, run->address)) ==
             run->size;
}

static bool judge_arrival(struct check *check, uint64_t source, uint64_t destination,
                          uint64_t expected) {
  struct place actual = {.address = destination};
  // The original itself may lead anywhere, as in a call to an absent weak function.
  if (destination < check->verifier->new_start || destination == expected) {
    if (!check_not_overwritten(check, source, destination, true))
      return false;
  } else {
    struct run room;
    const struct run *run = run_at(check, destination, &room);
    if (!run || (run->kind != RUN_COPY && destination != run->address) || is_barrier(check, run) ||
        reloaded_by(check, run))
      return reject(check, source, "control goes to %#" PRIx64 ", which stands for nothing",
                    destination);
    if (!makes_progress(check, run, expected))
      return reject(check, source, "control goes into a circle of inserted code");
    actual = (struct place){run->inlined_at, run_original(run, destination)};
  }
  if (actual.inlined_at == check->inlined_at) {
    if (actual.address == expected || same_place(check, actual.address, expected))
      return true;
    uint64_t definition = definition_behind_stub(check, expected);
    if (definition && same_place(check, actual.address, definition))
      return true;
  }
  return same_place_through_calls(check, actual, (struct place){check->inlined_at, expected}) ||
         reject(check, source, "control goes to what was %#" PRIx64 ", not to %#" PRIx64,
                actual.address, expected);
}

bool check_start(struct check *check) {
  struct mapped_piece hot = piece_past_gate(check->function);
  return !hot.size || judge_arrival(check, hot.address, hot.address, check->function->original);
}

// No output is kept unless all its functions pass check_start(). So a call need not be followed
// into its callee, whose pages would have to be read again.
bool check_arrival(struct check *check, uint64_t source, uint64_t destination, uint64_t expected) {
  const struct verifier *verifier = check->verifier;
  if (!check->inlined_at &&
      expected - check->function->original >= check->function->original_size) {
    size_t index = directory_lower_bound(&verifier->start_directory, &verifier->starts, expected);
    if (index < verifier->starts.count && verifier->starts.items[index].original == expected &&
        verifier->starts.items[index].copy == destination)
      return true;
  }
  return judge_arrival(check, source, destination, expected);
}

bool check_arrival_in(struct check *check, uint64_t inlined_at, uint64_t source,
                      uint64_t destination, uint64_t expected) {
  uint64_t before = check->inlined_at;
  check->inlined_at = inlined_at;
  bool arrives = check_arrival(check, source, destination, expected);
  check->inlined_at = before;
  return arrives;
}

bool check_landing(struct check *check, uint64_t inlined_at, uint64_t source, uint64_t destination,
                   uint64_t expected) {
  if (decode_old(check, expected).is.flags & IS_LANDING_MARKER &&
      !(decode_new(check, destination).is.flags & IS_LANDING_MARKER))
    return reject(check, source, "an indirect branch to %#" PRIx64 " finds no landing marker",
                  destination);
  return check_arrival_in(check, inlined_at, source, destination, expected);
}

// This looks a few instructions ahead, along the fall-through path and each branch's taken one.
// It can show that a register is live, never that it is dead.
bool check_dead(struct check *check, uint64_t source, register_set registers, uint64_t address) {
  struct path {
    uint64_t address;
    register_set registers;
  } paths[LONGEST_LIVENESS_SEARCH + 1];
  paths[0] = (struct path){address, registers};
  size_t count = registers != 0;
  for (unsigned steps = 0; count && steps < LONGEST_LIVENESS_SEARCH; steps++) {
    struct path path = paths[--count];
    struct decoded decoded;
    decode_old_into(check, path.address, &decoded);
    if (decoded.is.kind == KIND_INVALID || decoded.is.kind == KIND_TRAP)
      continue;
    struct effects effects;
    if (!check->target->quick_effects ||
        !check->target->quick_effects(decoded.code, &decoded.is, &effects))
      effects = effects_of_decoded(check, &decoded);
    // An instruction that the decoder does not know is said to read everything.
    if (effects.reads & path.registers && effects.reads != ALL_REGISTERS)
      return reject(check, source, "inserted code overwrites a register that %#" PRIx64 " reads",
                    path.address);
    path.registers &= ~effects.writes;
    if (path.registers && is_direct_branch(&decoded.is))
      paths[count++] = (struct path){decoded.is.target, path.registers};
    if (path.registers && !is_call(&decoded.is) && decoded.is.kind <= KIND_BRANCH)
      paths[count++] = (struct path){after(&decoded), path.registers};
  }
  return true;
}
