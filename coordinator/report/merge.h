// Joins the reports of a batch that was divided with --part into the one that a single run writes.
#pragma once

#include "coordinator/report/report.h"
#include "coordinator/store/part.h"

// "out.report.json" becomes "out.report.part-2-of-8.json".
const char *part_report_path(const char *report, struct part part, struct arena *arena);

struct report_row {
  const char *path; // As the file system has it, in hex: the order of a single run.
  json_t *image;
};

// Start one with only `arena` set.
struct report_merger {
  struct arena *arena;
  json_t *head;
  VECTOR(struct report_row) rows;
  struct recorded recorded;
  bool any_failed;
};

// Takes in a part's report. Returns its "part", which the caller owns, or NULL on failure.
json_t *merger_add(struct report_merger *merger, const char *path, struct digest *digest,
                   struct error *error);
// Turns the images that have the reason `old` into failures.
void merger_fail_images(struct report_merger *merger, const char *old, const char *reason);
void merger_add_warnings(struct report_merger *merger, const text_vector *warnings);
// `stopped` says why the batch did not go to its end, or is NULL.
void merger_end_head(struct report_merger *merger, const char *stopped);
void merger_add_images(struct report_merger *merger, struct report *report);
void merger_free(struct report_merger *merger);
