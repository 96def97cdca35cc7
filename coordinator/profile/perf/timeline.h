// Puts samples and changes of address spaces in the order of their times, and then each sample in
// its file. perf writes the buffers of its processors one after another, so a sample often comes
// before the mapping that explains it.
#pragma once

#include "coordinator/profile/perf/events.h"
#include "coordinator/profile/perf/files.h"
#include "coordinator/profile/perf/processes.h"

struct held_sample {
  uint64_t time;
  uint64_t address; // Zero outside user space.
  uint32_t process;
  uint32_t first_branch;
  uint16_t branch_count;
  bool measures_time;
};

struct branch_entry {
  uint64_t from;
  uint64_t to;
};

// A zeroed timeline is empty.
struct timeline {
  struct arena arena;
  struct processes processes;
  struct sampled_files files;
  VECTOR(struct change) changes;
  VECTOR(struct held_sample) samples;
  VECTOR(struct branch_entry) branches, spare_branches;
  uint64_t latest;       // The greatest time so far...
  uint64_t latest_round; // ...and when the last round ended.
};

void timeline_add_change(struct timeline *timeline, struct change change);
void timeline_add_sample(struct timeline *timeline, const struct sample *sample,
                         bool in_user_space);
// perf has been through all buffers once. Nothing older than the round before can still come.
void timeline_end_round(struct timeline *timeline);
// Places what is still held, and frees all but `files`.
void timeline_finish(struct timeline *timeline);
