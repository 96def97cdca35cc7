// Results as lines for people.
#pragma once

#include "coordinator/report/report.h"

// "rewritten  usr/bin/sed: 412 of 431 functions"
const char *describe_outcome(const struct outcome *outcome, struct arena *arena);

// "3 images: 2 rewritten, 1 failed; 1 cached"
const char *describe_totals(const struct report *report, struct arena *arena);

// Warnings that only a view of the whole batch can give. The second is NULL if there is no cause.
text_vector describe_unmatched(const text_vector *profiles, struct arena *arena);
const char *describe_unchecked(const struct report *report, struct arena *arena);

#define NO_MATCH_FORMAT                                                                            \
  "the profiles match none of the images; `bfarm profile show %s` lists the builds that it was "   \
  "recorded on"
