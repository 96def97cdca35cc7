// Remembers from run to run which files are not images. They are most of a distribution, and
// knowing them by their status spares opening and reading each. See schemas/state.md.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <time.h>

#include "common/base/vector.h"

struct passed_over {
  struct arena arena;
  const char *path;
  address_vector known; // Sorted hashes, from the last run.
  address_vector seen;  // In this one.
  time_t started_at;
};

// A missing or damaged file is taken for an empty one.
void passed_over_load(struct passed_over *files, const char *state);
bool passed_over_has(const struct passed_over *files, const struct stat *status);
void passed_over_add(struct passed_over *files, const struct stat *status);

// Saves what was added, if it can, and frees the rest.
void passed_over_finish(struct passed_over *files, bool save);
