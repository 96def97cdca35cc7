// The inputs that one of several coordinators takes: --part INDEX/COUNT.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/arena.h"

struct part {
  uint64_t index; // From 1.
  uint64_t count;
};

enum {
  MOST_PARTS = 100000,
};

uint64_t part_index_of(const char *path, uint64_t count);
bool part_owns(struct part part, const char *path);
// For names of files that each part has its own of: ".part-2-of-8", or "" if there is only one.
const char *part_suffix(struct part part, struct arena *arena);
