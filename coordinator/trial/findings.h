// What races have found, kept in the state folder so that a later run need not race again. Each
// output folder, and each part, has its own. Without the file, the races are merely repeated.
#pragma once

#include "coordinator/trial/lineup.h"
#include "coordinator/trial/reads.h"

// An output that makes a command slower.
struct slow_output {
  const char *path; // Under the root, or in its package.
  struct digest bytes;
  struct slowdown slowdown;
  bool applies; // In this run.
};

// A command's last race, with digests of what it depended on.
struct figure {
  struct measurement measurement;
  struct digest all_outputs;    // With the command's circumstances,
  struct digest opened_outputs; // and likewise.
  used_path_vector reads;
  bool lacks_reads; // Then it is good for this run alone.
};

struct findings {
  uint32_t version;
  VECTOR(struct slow_output) slow_outputs;
  VECTOR(struct figure) figures; // For each of the manifest's commands. Zeroed if there is none.
};

// Reads them at the first call. They live in the workshop's arena.
struct findings *findings_of(struct lineup *lineup);
// With `is_final`, slow outputs that no longer apply are forgotten.
bool findings_save(const struct lineup *lineup, bool is_final, struct error *error);
