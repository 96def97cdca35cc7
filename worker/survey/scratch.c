// No compiler passes the flags, or a register that veneers use, to a function or back from one, but
// hand-written code does. Guesses, guards and veneers overwrite this scratch where the code that
// comes next is unknown, so they may be used only in an image that nowhere reads it across a call.
#include "worker/ir/dataflow.h"
#include "worker/survey/parts.h"

enum {
  MOST_STEPS = 1024,
  MOST_DOUBTS = 16, // Each costs a sweep of the region.
  MOST_TAIL_CALLEES = 256,
};

struct search {
  struct input *input;
  const struct region *region;
  register_set scratch; // As much as the region reads anywhere, to keep the search short.
  unsigned steps;
  uint64_t straight_end; // The last instruction before the first jump or the reader.
};

// Instructions that only hand the flags through, such as a system call, do not count. Nor does a
// test of flags that have been set in part, unlike an addition with carry.
static register_set surely_read(const struct target *target, struct bytes code,
                                const struct instruction *instruction,
                                const struct effects *effects, register_set changed) {
  register_set flags = effects->reads & effects->writes & ~changed & REGISTER_BIT(FLAGS_REGISTER);
  bool uses = flags && target->uses_kept_flag && target->uses_kept_flag(code.data, instruction);
  return (uses ? flags : 0) | (surely_reads(effects) & (effects->kills | ~changed));
}

// The flags count as one register, but an addition with carry reads only one of them.
static bool gets_fresh_carry(const struct search *search, uint64_t setter, struct bytes code,
                             const struct instruction *instruction) {
  const struct target *target = search->input->target;
  struct instruction before;
  return setter && target->passes_carry &&
         target->passes_carry(input_decode(search->input, setter, &before).data, &before, code.data,
                              instruction);
}

// `setter` is the last instruction on the way that wrote some of the flags, or zero.
// NOLINTNEXTLINE(misc-no-recursion): the steps bound it.
static bool is_read_from(struct search *search, uint64_t address, register_set open,
                         register_set changed, uint64_t setter) {
  const register_set flags = REGISTER_BIT(FLAGS_REGISTER);
  while (open && address - search->region->address < search->region->size &&
         search->steps++ < MOST_STEPS) {
    struct instruction instruction;
    struct effects effects;
    struct bytes code = input_decode(search->input, address, &instruction);
    input_find_effects(search->input, code, &instruction, &effects);
    if ((effects.reads & flags) && gets_fresh_carry(search, setter, code, &instruction))
      effects.reads &= ~flags;
    bool reads = open & surely_read(search->input->target, code, &instruction, &effects, changed);
    if (!search->straight_end && (reads || is_direct_branch(&instruction)))
      search->straight_end = address;
    if (reads)
      return true;
    if (instruction.kind == KIND_JUMP)
      return is_read_from(search, instruction.target, open, changed, setter);
    if (instruction.kind > KIND_NOP && instruction.kind != KIND_BRANCH)
      break;
    open &= ~effects.kills;
    changed |= effects.writes;
    setter = effects.writes & flags ? address : setter;
    address = end_of(&instruction);
    if (instruction.kind == KIND_BRANCH)
      return is_read_from(search, address, open, changed, setter) ||
             is_read_from(search, instruction.target, open, changed, setter);
  }
  return false;
}

// If scratch is read as it is at `address`, the end of the straight code from there. Else zero.
static uint64_t find_reader(struct search search, uint64_t address) {
  return is_read_from(&search, address, search.scratch, 0, 0) ? search.straight_end : 0;
}

// What follows a call that does not return is reached by a branch, with that one's scratch.
static bool is_reached_otherwise(const struct input *input, const struct region *region,
                                 uint64_t first, uint64_t last) {
  struct instruction instruction;
  for (uint64_t at = region->address; at < region->address + region->size;
       at = end_of(&instruction)) {
    input_decode(input, at, &instruction);
    if (is_direct_branch(&instruction) && instruction.target >= first && instruction.target <= last)
      return true;
  }
  return false;
}

struct callees {
  uint64_t starts[MOST_TAIL_CALLEES];
  unsigned count;
};

// False if there is no room.
static bool add_callee(struct input *input, struct callees *callees, uint64_t address) {
  const struct region *region = input_region_around(input, input_function_behind(input, address));
  return !region || add_start(callees->starts, &callees->count, MOST_TAIL_CALLEES, region->address);
}

// The call may return after all. Then its callee at least must leave scratch alone, and so must
// those to which that one jumps. False if they are too many.
static bool note_doubt(struct input *input, struct scan *scan, uint64_t callee) {
  struct callees callees = {.count = 0};
  add_callee(input, &callees, callee);
  for (unsigned i = 0; i < callees.count; i++) {
    const struct region *region = input_region_around(input, callees.starts[i]);
    if (!scan_note_doubt(scan, region->address))
      continue;
    struct instruction instruction;
    for (uint64_t at = region->address; at - region->address < region->size;
         at = end_of(&instruction)) {
      input_decode(input, at, &instruction);
      if (is_direct_branch(&instruction) && instruction.target - region->address >= region->size &&
          !add_callee(input, &callees, instruction.target))
        return false;
    }
  }
  return true;
}

static bool reads_veneer_scratch(struct input *input, const struct region *region) {
  register_set scratch = input->target->veneer_scratch;
  struct instruction instruction;
  for (uint64_t at = region->address; scratch && at < region->address + region->size;
       at = end_of(&instruction)) {
    struct effects effects;
    input_find_effects(input, input_decode(input, at, &instruction), &instruction, &effects);
    if (surely_reads(&effects) & scratch)
      return true;
  }
  return false;
}

static struct search search_in(struct input *input, const struct region *region) {
  return (struct search){
      .input = input,
      .region = region,
      .scratch = REGISTER_BIT(FLAGS_REGISTER) |
                 (reads_veneer_scratch(input, region) ? input->target->veneer_scratch : 0)};
}

// What has no unwind record or symbol may be data, unless it calls a function.
static bool calls_function(const struct input *input, const struct instruction *call) {
  return call->kind == KIND_CALL && input_starts_region(input, call->target);
}

static void note_results(struct search search, const struct scanned_region *scanned,
                         bool is_listed) {
  struct scan *scan = scanned->scan;
  struct input *input = search.input;
  unsigned doubts = 0;
  for (size_t i = 0; i < scanned->count; i++) {
    const struct instruction *call = &scanned->instructions[i];
    bool counts = is_listed ? is_call(call) : calls_function(input, call);
    uint64_t last = counts ? find_reader(search, end_of(call)) : 0;
    if (!last)
      continue;
    if (++doubts > MOST_DOUBTS || !is_reached_otherwise(input, search.region, end_of(call), last) ||
        (call->kind == KIND_CALL && !note_doubt(input, scan, call->target))) {
      scan_note(scan, REFERENCE_SCRATCH, call->address, search.region->address);
      return;
    }
  }
}

void note_passed_scratch(struct input *input, const struct region *region,
                         const struct scanned_region *scanned) {
  struct search search = search_in(input, region);
  if (find_reader(search, region->address))
    scan_note(scanned->scan, REFERENCE_SCRATCH, 0, region->address);
  note_results(search, scanned, true);
}

void note_scratch_in_gap(const struct scanned_region *piece) {
  const struct region extent = scanned_extent(piece);
  note_results(search_in(piece->input, &extent), piece, false);
}
