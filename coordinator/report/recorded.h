// All that a batch's profiles saw running, in its images or not. Weights are in the unit of
// counts_weight().
#pragma once

#include <jansson.h>

#include "common/base/texts.h"

#define RECORDED_KEY "recorded"

struct recorded_build {
  const char *id;
  const char *path; // Where it ran, or NULL.
  uint64_t weight;
};

struct recorded {
  VECTOR(struct recorded_build) builds; // By id.
  uint64_t in_no_file;                  // In the kernel, or in code that was made at run time.
  bool has_samples;
  bool has_counts; // Exact ones, which see nothing but the images that were instrumented.
};

// Sorts the builds, and makes one of those that have the same id.
void recorded_settle(struct recorded *recorded, uint64_t (*join)(uint64_t, uint64_t));

// NULL if nothing was recorded; else the caller owns it.
json_t *recorded_to_json(const struct recorded *recorded);

// Takes in what a report has, which may be NULL. Parts of a batch read the same profiles but train
// their own images, so a build that is known already keeps the larger weight.
void recorded_join(struct recorded *recorded, const json_t *object, struct arena *arena);
