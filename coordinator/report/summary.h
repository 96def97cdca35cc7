// Results as lines for people.
#pragma once

#include "coordinator/report/report.h"

// "412 of 431 functions (2 skipped), size +9%"
const char *describe_rewriting(const struct image_result *result, struct arena *arena);

// "rewritten  usr/bin/sed: 412 of 431 functions"
const char *describe_outcome(const struct outcome *outcome, struct arena *arena);

// "3 images: 2 rewritten, 1 failed; 1 cached"
const char *describe_totals(const struct report *report, struct arena *arena);

// The reason why an output is held back.
const char *describe_slowdown(const struct slowdown *slowdown, struct arena *arena);
// The lines that lead the summary. `head` has the members of the report before its images.
text_vector describe_measurements(const json_t *head, const struct report *report,
                                  struct arena *arena);

// Warnings that only a view of the whole batch can give.
text_vector describe_gaps(const json_t *measurements, const struct report *report,
                          struct arena *arena);
