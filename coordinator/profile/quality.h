// What kind of evidence a profile holds, and whether there is enough of it.
#pragma once

#include "common/model/counts.h"

// "exact", "branches", "samples", "mixed" or "none".
const char *counts_kind(const struct counts *counts);

// A warning that says how much more to record, or NULL if the profile is not thin. It speaks of
// the `recorded` samples, as the report does, though some of them may have found no place.
const char *thinness_warning(const struct counts *counts, uint64_t recorded, struct arena *arena);
