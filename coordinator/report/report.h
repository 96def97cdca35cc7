// The JSON report of a batch, as schemas/report.schema.json describes it. Apart from "timings",
// "retries", "cached" and what "measure" finds, it depends on the inputs and options alone.
#pragma once

#include <jansson.h>

#include "coordinator/manifest/manifest.h"
#include "coordinator/report/measurement.h"
#include "coordinator/store/ownership/mark.h"
#include "coordinator/store/result.h"

enum {
  REPORT_VERSION = 1,
  REPORT_SIZE_LIMIT = INT32_MAX,
  STATUS_COUNT = STATUS_FAILED + 1,
};

struct profile_summary {
  const char *kind; // NULL if the image has no profile.
  uint64_t samples;
  uint64_t branches;
  bool stale;
  bool translated;
  double matched; // From 0 to 1.
  uint64_t weight;
};

// A function that was left out because a command failed with its copy.
struct blame {
  uint64_t address;
  const char *name; // Or NULL.
  const char *command;
  const char *log; // Relative to the state folder.
};
typedef VECTOR(struct blame) blame_vector;

enum check_result {
  CHECK_NONE,   // There are no checks.
  CHECK_MISSED, // No check opened the output.
  CHECK_PASSED,
};

// What became of one image or package.
struct outcome {
  const char *path;
  enum image_status status;
  const char *reason;                // Unless rewritten.
  const struct image_result *result; // NULL if the pipeline had no part in it.
  const char **skip_names;           // For each of its skips, a symbol or NULL.
  const char *build_id;              // Of the input, in hex, or NULL.
  bool cached;
  struct profile_summary profile;
  text_vector warnings;
  enum check_result checked;
  blame_vector blamed;
  struct slowdown slowdown;
  const char *package; // The path of the package that it is in, or NULL.
  // For a rewritten package, the new one's.
  const char *package_output;
  const char *package_version;
};

// Whatever the pipeline made of it, it has no output, for this reason.
static inline void outcome_overrule(struct outcome *outcome, enum image_status status,
                                    const char *reason) {
  outcome->status = status;
  outcome->reason = reason;
  outcome->result = NULL;
}

struct timing {
  const char *step;
  double seconds;
};

// What concerns the batch as a whole.
struct run_record {
  measurement_vector measurements;
  text_vector warnings;
  VECTOR(struct timing) timings;
  uint64_t retries;
};

extern const struct mark report_mark;

const char *status_name(enum image_status status);

// The caller owns the JSON values that these return.
json_t *outcome_to_json(const struct outcome *outcome);
json_t *run_record_to_json(const struct run_record *record, const struct manifest *manifest);

// A report being written. Each image is turned to text as it is added, one to a line, so that
// ten thousand of them never exist as JSON values at once. Start one with only `images.arena` set.
struct report {
  struct buffer images;
  uint64_t counts[STATUS_COUNT];
  uint64_t cached;
  text_vector held_back;
  text_vector unchecked; // Outputs that no check opened.
};

// Images are added in the order of their paths.
void report_add(struct report *report, const json_t *image);

// The text of the whole: the members of `head`, a summary, and the images.
struct bytes report_finish(const struct report *report, json_t *head);
