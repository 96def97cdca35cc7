// A question of `bfarm inspect` about one file, package or folder, and what its parts share.
// Everything lives in `arena`.
//
// There are up to two files: an original and an output. Given an original alone, a rehearsal
// into memory supplies the output, so that no answer is a guess at what `bfarm submit` would do.
#pragma once

#include <jansson.h>

#include "coordinator/cli/inspect/operand.h"
#include "coordinator/image/new_glibc.h"
#include "coordinator/image/pipeline.h"
#include "coordinator/profile/profiles.h"

enum inspection_format {
  INSPECT_TEXT,
  INSPECT_JSON,
  INSPECT_DOT,
};

// The version of the JSON that is printed: schemas/inspect.schema.json.
#define INSPECT_VERSION 1

struct inspection {
  struct arena arena;
  struct error error;
  struct pool_client *workers;
  enum inspection_format format;
  bool color;
  bool is_one_of_many;
  const char *scratch; // A folder to unpack packages in, if there are any.
  uint64_t half_life;
  struct profiles *profiles; // Or NULL.
  struct searched_trees *searched_trees;

  struct subject *file;     // The one that the user asked about: one of the next two.
  struct subject *original; // Or NULL.
  struct subject *output;   // Or NULL.

  bool has_profile;
  struct image_profile profile;

  int rehearsal_file; // Or -1.
  struct image_result rehearsal;
};

// Sets `file`, and one of `original` and `output`.
bool inspection_open(struct inspection *inspection, const struct location *location);
// Leaves the workers, the profiles and the searched trees, which may be shared.
void inspection_close(struct inspection *inspection);

// rehearsal.c. The first sets `profiles`. The others need the original.
bool read_profiles(struct inspection *inspection, const struct operand *operand,
                   const text_vector *patterns, unsigned threads);
// Sets `has_profile` if they have counts for it.
bool find_counts(struct inspection *inspection);
// Fills in `rehearsal`, and `output` if there is one. With a profile it optimizes; without, it
// moves every function that it can.
bool try_rewriting(struct inspection *inspection);
// The same for an image that the profiles do not cover.
bool try_new_tables(struct inspection *inspection);

// For an original, it follows try_rewriting(). NULL on failure.
json_t *overview_to_json(struct inspection *inspection);

// Each prints its answer, or fails with `error` set.
bool inspect_contents(struct inspection *inspection, const struct operand *operand);
bool inspect_overview(struct inspection *inspection);
bool inspect_function(struct inspection *inspection, const char *place);
// `places` are separated by commas or spaces. `base` is where the file was loaded, or zero.
bool inspect_addresses(struct inspection *inspection, const char *places, uint64_t base);

// Names come from the original if it is at hand: it keeps those that an output moved.
static inline const struct subject *naming_subject(const struct inspection *inspection) {
  return inspection->original ? inspection->original : inspection->file;
}
