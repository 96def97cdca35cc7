#include "coordinator/profile/perf/timeline.h"

// Old versions of perf mark no rounds. When this much is held, the older half is let go.
#define MOST_HELD_BYTES ((size_t)32 << 20)
// No straight run of code is longer. A longer one spans a gap in the record.
#define LONGEST_RANGE ((uint64_t)1 << 16)

struct place {
  struct sampled_file *file; // Or NULL.
  uint64_t offset;
};

// `*recent` is the mapping that was found last, which the next address is likely to be in too.
static struct place locate(struct timeline *timeline, const struct process *process,
                           const struct mapping **recent, uint64_t address) {
  const struct mapping *mapping = *recent;
  if (!mapping || address < mapping->start || address >= mapping->end)
    mapping = address ? mapping_around(process, address) : NULL;
  if (!mapping)
    return (struct place){0};
  *recent = mapping;
  return (struct place){&timeline->files.list.items[mapping->file],
                        address - mapping->start + mapping->offset};
}

static void count_pair(struct table *pairs, uint64_t from, uint64_t to) {
  ++*table_put(pairs, (struct table_key){from, to});
}

static void count_branch(struct place from, struct place to) {
  if (from.file) {
    from.file->branch_count++;
    count_pair(&from.file->branches, from.offset, from.file == to.file ? to.offset : 0);
  }
  if (to.file && to.file != from.file)
    count_pair(&to.file->branches, 0, to.offset);
}

static void place_sample(struct timeline *timeline, const struct held_sample *sample) {
  const struct process *process = process_find(&timeline->processes, sample->process);
  if (!process)
    return;
  const struct mapping *recent = NULL;
  struct place here = locate(timeline, process, &recent, sample->address);
  struct place newer = {0};
  bool has_branches = false;
  for (size_t i = 0; i < sample->branch_count; i++) {
    const struct branch_entry *entry = &timeline->branches.items[sample->first_branch + i];
    struct place to = locate(timeline, process, &recent, entry->to);
    struct place from = locate(timeline, process, &recent, entry->from);
    count_branch(from, to);
    if (to.file && to.file == newer.file && newer.offset - to.offset < LONGEST_RANGE)
      count_pair(&to.file->ranges, to.offset, newer.offset);
    has_branches |= entry->from != 0;
    newer = from;
  }
  if (!here.file)
    return;
  here.file->sample_count++;
  if (!has_branches)
    count_pair(sample->measures_time ? &here.file->samples : &here.file->other_samples, here.offset,
               0);
}

// Places the samples that are due, each after the changes before it, and keeps the rest.
static void release(struct timeline *timeline, uint64_t limit) {
  vector_sort(&timeline->changes);
  const struct change *changes = timeline->changes.items;
  size_t due = 0;
  while (due < timeline->changes.count && changes[due].time <= limit)
    due++;
  // Most rounds change no mapping, and then the order of samples does not matter.
  if (due)
    vector_sort(&timeline->samples);

  size_t applied = 0;
  size_t kept = 0;
  timeline->spare_branches.count = 0;
  vector_each (sample, &timeline->samples) {
    if (sample->time <= limit) {
      for (; applied < due && changes[applied].time <= sample->time; applied++)
        processes_change(&timeline->processes, &changes[applied]);
      place_sample(timeline, sample);
      continue;
    }
    uint32_t first = (uint32_t)timeline->spare_branches.count;
    vector_append(&timeline->arena, &timeline->spare_branches,
                  timeline->branches.items + sample->first_branch, sample->branch_count);
    sample->first_branch = first;
    timeline->samples.items[kept++] = *sample;
  }
  for (; applied < due; applied++)
    processes_change(&timeline->processes, &changes[applied]);

  timeline->samples.count = kept;
  timeline->changes.count -= due;
  if (due)
    memmove(timeline->changes.items, changes + due, timeline->changes.count * sizeof *changes);
  __typeof__(timeline->branches) emptied = timeline->branches;
  timeline->branches = timeline->spare_branches;
  timeline->spare_branches = emptied;
}

static void bound_memory(struct timeline *timeline) {
  size_t of_changes = timeline->changes.count * sizeof(struct change);
  size_t of_samples = timeline->samples.count * sizeof(struct held_sample) +
                      timeline->branches.count * sizeof(struct branch_entry);
  if (of_changes + of_samples < MOST_HELD_BYTES)
    return;
  vector_sort(&timeline->changes);
  vector_sort(&timeline->samples);
  release(timeline, of_changes > of_samples
                        ? timeline->changes.items[timeline->changes.count / 2].time
                        : timeline->samples.items[timeline->samples.count / 2].time);
}

void timeline_add_change(struct timeline *timeline, struct change change) {
  if (!change.time) {
    processes_change(&timeline->processes, &change);
    return;
  }
  timeline->latest = max_u64(timeline->latest, change.time);
  vector_push(&timeline->arena, &timeline->changes, change);
  bound_memory(timeline);
}

void timeline_add_sample(struct timeline *timeline, const struct sample *sample,
                         bool in_user_space) {
  struct held_sample held = {
      .time = sample->time,
      .address = in_user_space ? sample->address : 0,
      .process = sample->process,
      .first_branch = (uint32_t)timeline->branches.count,
      .branch_count = (uint16_t)(sample->branches.size / BRANCH_ENTRY_SIZE),
      .measures_time = sample->event->measures_time,
  };
  if (!held.address && !held.branch_count)
    return;
  for (struct cursor entries = cursor_over(sample->branches, "branches"); cursor_left(&entries);) {
    struct branch_entry entry = {.from = cursor_u64(&entries)};
    entry.to = cursor_u64(&entries);
    cursor_u64(&entries);
    vector_push(&timeline->arena, &timeline->branches, entry);
  }
  if (!held.time) {
    place_sample(timeline, &held);
    timeline->branches.count = held.first_branch;
    return;
  }
  timeline->latest = max_u64(timeline->latest, held.time);
  vector_push(&timeline->arena, &timeline->samples, held);
  bound_memory(timeline);
}

void timeline_end_round(struct timeline *timeline) {
  release(timeline, timeline->latest_round);
  timeline->latest_round = timeline->latest;
}

void timeline_finish(struct timeline *timeline) {
  release(timeline, UINT64_MAX);
  processes_free(&timeline->processes);
  arena_release(&timeline->arena);
}
