// No address of a copy may be left where the program can see it. After a jump through a clone, each
// register that differs from the original's must get its value back, or be overwritten unread.
#include "worker/verify/check.h"

// Both are higher than what the passes allow themselves.
enum {
  MOST_STEPS = 1024,
  MOST_PATHS = 64,
  MOST_JUMPS = 8,
};

struct search {
  register_set wanted;
  unsigned steps;
  unsigned count;
  uint64_t starts[MOST_PATHS];
};

static bool will_search(struct search *search, uint64_t address) {
  unsigned index = 0;
  while (index < search->count && search->starts[index] != address)
    index++;
  if (index == MOST_PATHS)
    return false;
  search->starts[index] = address;
  search->count += index == search->count;
  return true;
}

static bool search_from(const struct check *check, struct search *search, uint64_t address) {
  for (struct decoded at; search->steps++ < MOST_STEPS; address = after(&at)) {
    decode_old_into(check, address, &at);
    if (at.is.kind == KIND_INVALID)
      break;
    struct effects effects = effects_of_decoded(check, &at);
    if ((effects.reads | effects.kills) & search->wanted)
      return !(effects.reads & search->wanted);
    bool is_direct = at.is.kind == KIND_CALL || is_direct_branch(&at.is);
    if (is_direct ? !will_search(search, at.is.target) : at.is.kind > KIND_NOP)
      break;
    if (is_direct && at.is.kind != KIND_BRANCH)
      return true;
  }
  return false;
}

bool is_overwritten_unread(const struct check *check, uint64_t address, uint8_t number) {
  struct search search = {REGISTER_BIT(number), .count = 1, .starts = {address}};
  for (unsigned i = 0; i < search.count; i++)
    if (!search_from(check, &search, search.starts[i]))
      return false;
  return true;
}

// The run that restores registers at `address`, past jumps and padding, or NULL.
static const struct run *restoring_run(const struct check *check, uint64_t address,
                                       struct run *room) {
  const struct run *run = run_at(check, address, room);
  for (unsigned steps = 0;
       run && (run->kind == RUN_JUMP || run->kind == RUN_PADDING) && steps < MOST_JUMPS; steps++)
    run = run_after_inserted(check, run, room);
  return run && run->kind == RUN_RESTORE ? run : NULL;
}

// What the run leaves in the register, as the meaning of what would put it there. Its kind is
// MEANS_NOTHING if the run leaves the register alone.
static struct meaning restored_value(const struct check *check, const struct run *run,
                                     uint8_t number) {
  struct meaning value = {.kind = MEANS_NOTHING};
  struct decoded at;
  for (uint64_t address = run->address; address < run->address + run->size; address = after(&at)) {
    decode_new_into(check, address, &at);
    struct meaning meaning = lift(check, &at);
    if (meaning.result != number || meaning.kind == MEANS_NOTHING)
      continue;
    if (meaning.first == MEANING_NO_REGISTER)
      value = meaning;
    else if (meaning.first == number && meaning.kind == value.kind)
      value.value += meaning.value;
    else
      value.kind = MEANS_UNKNOWN;
  }
  return value;
}

bool check_restored(struct check *check, uint64_t source, uint64_t destination, uint64_t expected,
                    const struct meaning *original) {
  if (original->result == MEANING_NO_REGISTER)
    return true;
  check->jump_registers |= REGISTER_BIT(original->result);
  struct run room;
  const struct run *run = restoring_run(check, destination, &room);
  struct meaning value =
      run ? restored_value(check, run, original->result) : (struct meaning){.kind = MEANS_NOTHING};
  return (value.kind == original->kind && value.value == original->value) ||
         is_overwritten_unread(check, expected, original->result) ||
         reject(check, source, "%#" PRIx64 " may see what a cloned table left in a register",
                expected);
}
