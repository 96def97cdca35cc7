#include "coordinator/profile/translate.h"

#define LONGEST_INSTRUCTION 15

struct translation {
  struct map_index *index;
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

static uint64_t original_of(const struct translation *translation, uint64_t address) {
  struct run run = run_at(translation, address);
  return run_original(&run, address);
}

static bool stands_for_nothing(const struct run *run) {
  return run->kind >= RUN_JUMP;
}

static void add(const struct translation *translation, count_vector *counts, uint64_t from,
                uint64_t to, uint64_t count) {
  vector_push(translation->arena, counts, (struct count){from, to, count});
}

// Time in a counter is time that the original does not spend.
static void translate_sample(const struct translation *translation, const struct count *sample) {
  struct run run = run_at(translation, sample->from);
  if (run.kind != RUN_COUNTER && run.kind != RUN_PADDING)
    add(translation, &translation->counts->samples, run_original(&run, sample->from), 0,
        sample->count);
}

// A jump that bfarm added is no branch of the original: the range that ends in it gives the edge.
// Nor is the jump from an old entry to its copy.
static void translate_branch(const struct translation *translation, const struct count *branch) {
  struct run run = run_at(translation, branch->from);
  uint64_t from = run_original(&run, branch->from);
  uint64_t to = original_of(translation, branch->to);
  if (!stands_for_nothing(&run) && (run.size || from != to))
    add(translation, &translation->counts->branches, from, to, branch->count);
}

// Whether the original goes straight on from one run to the next. The map does not give the length
// of an instruction that was replaced.
static bool goes_straight_on(const struct run *before, const struct run *after) {
  if (stands_for_nothing(after) || before->kind == RUN_BRANCH)
    return false;
  uint64_t distance = after->original - before->original;
  return before->kind == RUN_COPY ? distance == before->size : distance <= LONGEST_INSTRUCTION;
}

// A straight run through a copy is many in the original, with a branch at each seam between them.
static void translate_range(const struct translation *translation, const struct count *range) {
  struct counts *counts = translation->counts;
  struct run run = run_at(translation, range->from);
  if (!run.size) {
    add(translation, &counts->ranges, range->from, range->to, range->count);
    return;
  }
  struct run before = {0};
  uint64_t start = 0; // Of the part of the original that is being passed.
  uint64_t last = 0;
  for (uint64_t at = range->from; run.size && at <= range->to; run = run_at(translation, at)) {
    uint64_t first = run_original(&run, at);
    at = run.address + run.size;
    if (run.kind == RUN_PADDING)
      continue;
    if (start && !goes_straight_on(&before, &run)) {
      add(translation, &counts->ranges, start, last, range->count);
      add(translation, &counts->branches, last, first, range->count);
      start = 0;
    }
    if (!start && !stands_for_nothing(&run))
      start = first;
    last = run_original(&run, min_u64(at - 1, range->to));
    before = run;
  }
  if (start)
    add(translation, &counts->ranges, start, last, range->count);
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
    struct translation translation = {map_index_build(&map, &scratch), &original->arena,
                                      &original->counts};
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
