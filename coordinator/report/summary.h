// Results as lines for people.
#pragma once

#include "coordinator/report/report.h"

// "rewritten  usr/bin/sed: 412 of 431 functions"
const char *describe_outcome(const struct outcome *outcome, struct arena *arena);

// "3 images: 2 rewritten, 1 failed; 1 cached"
const char *describe_totals(const struct report *report, struct arena *arena);

// A warning that only a view of the whole batch can give, or NULL.
const char *describe_unchecked(const struct report *report, struct arena *arena);
