// The JSON report of a batch, as schemas/report.schema.json describes it. Apart from "timings",
// "retries", "cached" and what "measure" finds, it depends on the inputs and options alone.
#pragma once

#include <jansson.h>

#include "coordinator/manifest/manifest.h"
#include "coordinator/report/entries.h"
#include "coordinator/report/measurement.h"
#include "coordinator/report/recorded.h"
#include "coordinator/store/ownership/mark.h"
#include "coordinator/store/result.h"

// The date is among the timings, since those who compare reports know to leave them out.
#define STARTED_KEY "started"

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
  text_vector recordings; // By their ids in the batch's struct recorded.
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

// What a package's row has besides.
struct package_outcome {
  bool is_package;
  bool has_gain; // Some of its images were optimized, whatever became of them.
  uint64_t gain;
  bool is_below_least_gain;
  // If it is rewritten:
  const char *output;
  const char *version;
  bool is_stock; // It has only a new version.
};

// What became of one image or package.
struct outcome {
  const char *path;
  enum image_status status;
  const char *reason;                // Unless rewritten.
  enum reason_code code;             // Unless it has copies.
  const struct image_result *result; // NULL if the pipeline had no part in it.
  const char **skip_names;           // For each of its skips, a symbol or NULL.
  const char *build_id;              // Of the input, in hex, or NULL.
  bool cached;
  struct profile_summary profile;
  text_vector warnings;
  index_vector warning_codes; // Of the first so many.
  enum check_result checked;
  blame_vector blamed;
  struct slowdown slowdown;
  const char *package; // The path of the package that it is in, or NULL.
  struct package_outcome as_package;
};

// Whatever the pipeline made of it, it has no output, for this reason.
static inline void outcome_overrule(struct outcome *outcome, enum image_status status,
                                    enum reason_code code, const char *reason) {
  outcome->code = code;
  outcome->status = status;
  outcome->reason = reason;
  outcome->result = NULL;
}

static inline enum reason_code warning_code(const struct outcome *outcome, size_t index) {
  return index < outcome->warning_codes.count ? outcome->warning_codes.items[index]
                                              : REASON_FILE_WARNING;
}

struct timing {
  const char *step;
  double seconds;
};

// What concerns the batch as a whole.
struct run_record {
  measurement_vector measurements;
  text_vector warnings;
  text_vector archives; // See archives.h. Each part has them all.
  struct recorded recorded;
  const char *stopped; // Why nothing was published, or NULL.
  int64_t started;     // In seconds since 1970.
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
  report_entry_vector entries;
  uint64_t counts[STATUS_COUNT];         // Of all rows,
  uint64_t package_counts[STATUS_COUNT]; // and of those that are packages.
  uint64_t cached;
  uint64_t cached_packages;
  text_vector small_gains;
  text_vector held_back;
  text_vector unchecked; // Outputs that no check opened.
};

uint64_t sum_of_counts(const uint64_t counts[STATUS_COUNT]);

// Images are added in the order of their paths.
void report_add(struct report *report, const json_t *image);
// Adds one to the counts and lists alone.
void report_count(struct report *report, const json_t *image);

// The text of the whole: the members of `head`, a summary, and the images.
struct bytes report_finish(const struct report *report, json_t *head);
