#include "coordinator/profile/translate.h"

#define LONGEST_INSTRUCTION 15

struct translation {
  struct map_index *index;
  const count_vector *recorded_branches;
  struct arena *arena;
  struct counts *counts;
};

// Old code stays where it was, so an address outside the copies is its own original.
static struct run run_at(const struct translation *translation, uint64_t address) {
  const struct mapped_function *function = NULL;
  struct run run;
  if (!address || !map_index_find(translation->index, address, &function, &run))
    return (struct run){.address = address, .original = address, .kind = RUN_COPY};
  return run;
}

static void add(const struct translation *translation, count_vector *counts, uint64_t from,
                uint64_t to, uint64_t count) {
  vector_push(translation->arena, counts, (struct count){from, to, count});
}

// Time in a counter is time that the original does not spend. A guess is part of its transfer, and
// a call that was put off is the way to where it goes on.
static void translate_sample(const struct translation *translation, const struct count *sample) {
  struct run run = run_at(translation, sample->from);
  if (!run_kind_infos[run.kind].is_overhead)
    add(translation, &translation->counts->samples, run_original(&run, sample->from), 0,
        sample->count);
}

// The original that control first reaches, if it comes to `address` from outside inlined code.
static uint64_t arrival_at(const struct run *run, uint64_t address) {
  return run->inlined_at && address == run->address ? run->inlined_at : run_original(run, address);
}

// A call that was put off mostly goes on at its own `original`. One that goes elsewhere makes the
// jump that lies there.
static bool passes_on_a_jump(const struct translation *translation, const struct run *run) {
  count_vector calls;
  vector_slice(&calls, translation->recorded_branches, run->address, run->address + run->size);
  if (!calls.count)
    return false;
  struct run target = run_at(translation, calls.items->to);
  return arrival_at(&target, calls.items->to) != run->original;
}

static bool stands_for_nothing(const struct translation *translation, const struct run *run) {
  if (run->kind == RUN_PASS_ON)
    return !passes_on_a_jump(translation, run);
  return run_kind_infos[run->kind].is_inserted;
}

// How far the original has been followed, for one record.
struct walk {
  const struct translation *translation;
  uint64_t count;
  uint64_t inlined_at;
  uint64_t start;     // Of the straight part that is being passed, or zero.
  uint64_t last;      // In the last instruction passed, or zero if that has been left already.
  uint64_t following; // The instruction after that, if it is known and control falls into it.
};

static void add_branch(const struct walk *walk, uint64_t from, uint64_t to) {
  if (from || to)
    add(walk->translation, &walk->translation->counts->branches, from, to, walk->count);
}

static void end_range(struct walk *walk) {
  if (walk->start)
    add(walk->translation, &walk->translation->counts->ranges, walk->start, walk->last,
        walk->count);
  walk->start = 0;
}

// Where copied code falls into something other than the target, that is a jump that was left out.
static void branch_to(struct walk *walk, uint64_t target) {
  if (walk->following && walk->following != target)
    walk->last = walk->following;
  end_range(walk);
  if (walk->last)
    add_branch(walk, walk->last, target);
  walk->last = walk->following = 0;
}

// The map has no run for an inlined return. It is found where copied code falls into it. Where a
// branch leads to it, that branch is left without a target.
static void pass_return(struct walk *walk, uint64_t onward) {
  uint64_t after_call = onward - walk->inlined_at - 1 < LONGEST_INSTRUCTION ? onward : 0;
  if (walk->following) {
    branch_to(walk, after_call);
  } else {
    branch_to(walk, 0);
    add_branch(walk, 0, after_call);
  }
}

// Nor has it one for the call, which is all that `inlined_at` names.
static void pass_call(struct walk *walk, uint64_t call, uint64_t callee, bool is_straight) {
  if (!is_straight) {
    branch_to(walk, call);
    walk->start = call;
  }
  walk->last = call;
  branch_to(walk, callee);
}

// Leaves what has been passed for `address` in `run`, by the return and the call between them.
static void cross_to(struct walk *walk, const struct run *run, uint64_t address,
                     bool is_straight_to_call) {
  uint64_t target = run_original(run, address);
  bool changes = run->inlined_at != walk->inlined_at;
  if (changes && walk->inlined_at)
    pass_return(walk, arrival_at(run, address));
  if (changes && run->inlined_at && address == run->address)
    pass_call(walk, run->inlined_at, target, is_straight_to_call && walk->start);
  else
    branch_to(walk, target);
  walk->inlined_at = run->inlined_at;
}

// A jump that bfarm added is no branch of the original: the range that ends in it gives the edge.
// Nor is the jump from an old entry to its copy, or that of a guess that fails.
static void translate_branch(const struct translation *translation, const struct count *branch) {
  struct run source = run_at(translation, branch->from);
  struct run target = run_at(translation, branch->to);
  uint64_t from = run_original(&source, branch->from);
  bool stays = source.size ? source.kind == RUN_GUESS : from == arrival_at(&target, branch->to);
  struct walk walk = {.translation = translation,
                      .count = branch->count,
                      .inlined_at = source.kind == RUN_PASS_ON ? 0 : source.inlined_at,
                      .last = stays || stands_for_nothing(translation, &source) ? 0 : from};
  cross_to(&walk, &target, branch->to, false);
}

// Whether the original goes straight on from a run to `address`. The map does not give the length
// of an instruction that was replaced.
static bool goes_straight_to(const struct run *before, uint64_t address) {
  uint64_t distance = address - before->original;
  if (before->kind == RUN_COPY)
    return distance == before->size;
  return before->kind != RUN_BRANCH &&
         distance <= (before->kind == RUN_GUESS ? 0 : LONGEST_INSTRUCTION);
}

// A straight run through a copy is many in the original, with a branch at each seam between them.
static void translate_range(const struct translation *translation, const struct count *range) {
  struct run run = run_at(translation, range->from);
  if (!run.size) {
    add(translation, &translation->counts->ranges, range->from, range->to, range->count);
    return;
  }
  struct run before = {0};
  struct walk walk = {translation, range->count, .inlined_at = run.inlined_at};
  for (uint64_t at = range->from; run.size && at <= range->to;
       at = run.address + run.size, run = run_at(translation, at)) {
    uint64_t end = run.address + run.size;
    bool is_straight =
        walk.start && run.inlined_at == walk.inlined_at && goes_straight_to(&before, run.original);
    // The instruction itself comes later, in this range or the next.
    bool is_prelude = run.kind == RUN_TALLY || (run.kind == RUN_GUESS && range->to < end);
    if (run.kind == RUN_PADDING || run.kind == RUN_MARKER || (is_prelude && is_straight))
      continue;
    bool is_nothing = is_prelude || stands_for_nothing(translation, &run);
    if (is_nothing || !is_straight)
      cross_to(&walk, &run, at, goes_straight_to(&before, run.inlined_at));
    before = run;
    if (is_nothing)
      continue;
    walk.start = walk.start ? walk.start : run_original(&run, at);
    walk.last = run_original(&run, min_u64(end - 1, range->to));
    walk.following = run.kind == RUN_COPY ? run.original + run.size : 0;
  }
  end_range(&walk);
}

static struct recording *recording_of_original(const struct recording *recording,
                                               const struct address_map *map) {
  struct recording *original = recording_new(NULL, map->original_build_id, SPACE_ADDRESSES);
  vector_each (path, &recording->paths)
    vector_push(&original->arena, &original->paths, arena_text(&original->arena, *path));
  vector_append(&original->arena, &original->files, recording->files.items, recording->files.count);
  original->digest = map->original_digest;
  original->samples = recording->samples;
  original->plain_samples = recording->plain_samples;
  original->branches = recording->branches;
  original->weighing = recording->weighing;
  original->counts.has_fractions = recording->counts.has_fractions;
  original->translated = true;
  return original;
}

struct recording *translate_recording(const struct recording *recording, const struct image *output,
                                      struct error *error) {
  struct arena scratch = {0};
  struct address_map map;
  struct recording *original = NULL;
  if (address_map_read(output, &scratch, &map, error)) {
    original = recording_of_original(recording, &map);
    struct translation translation = {map_index_build(&map, &scratch), &recording->counts.branches,
                                      &original->arena, &original->counts};
    vector_each (sample, &recording->counts.samples)
      translate_sample(&translation, sample);
    vector_each (branch, &recording->counts.branches)
      translate_branch(&translation, branch);
    vector_each (range, &recording->counts.ranges)
      translate_range(&translation, range);
    recording_settle(original);
  }
  arena_release(&scratch);
  return original;
}
