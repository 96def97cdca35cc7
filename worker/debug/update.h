// DWARF for the copies: each unit, function and inlined call covers both its old code and its new.
#pragma once

#include "common/writer/section_table.h"
#include "worker/debug/translation.h"

// What was left describing the old code alone.
struct dwarf_gaps {
  uint64_t entries;     // Had no room for a list of ranges.
  uint64_t split_units; // Have their entries in .dwo files. Their lines are updated.
};

struct dwarf_job {
  const struct image *source; // The input, or its debug file.
  const struct image *shared; // Its `dwz` file. May be NULL.
  const struct image *image;
  const struct address_map *map;
  bool describes_inlining; // Otherwise inlined code stands for its call.
  unsigned threads;
};

// Puts the sections of `source` that change into `table`, which a failure leaves as it is. With
// several threads, the table's arena needs a lock.
bool dwarf_update(const struct dwarf_job *job, struct section_table *table, struct dwarf_gaps *gaps,
                  struct error *error);
