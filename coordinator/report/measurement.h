// What "measure" found out about a command.
#pragma once

#include <jansson.h>

#include "common/base/vector.h"

// CPU time with outputs, over that with originals.
struct race_result {
  double ratio;
  double low;
  double high;
  double seconds_before; // Of a typical run.
  uint64_t rounds;
};

enum pace {
  PACE_UNCLEAR,
  PACE_FASTER,
  PACE_SLOWER,
};

static inline enum pace pace_of(const struct race_result *result) {
  if (result->low > 1)
    return PACE_SLOWER;
  return result->high < 1 ? PACE_FASTER : PACE_UNCLEAR;
}

struct measurement {
  const char *command;
  struct race_result result;
  uint64_t outputs; // That it opens. Without any there is no race, and the ratio is 1.
  bool cached;
  const char *container; // The image that it ran in, or NULL.
};
typedef VECTOR(struct measurement) measurement_vector;

// The race for which an output is held back.
struct slowdown {
  const char *command; // NULL if it is not.
  struct race_result result;
};

struct race_result race_from_json(const json_t *race);

// The caller owns the results.
json_t *measurements_to_json(const measurement_vector *measurements);
json_t *slowdown_to_json(const struct slowdown *slowdown);
