// What kind of evidence a profile holds, and whether there is enough of it.
#pragma once

#include "common/model/counts.h"

// "exact", "branches", "samples", "mixed" or "none".
const char *counts_kind(const struct counts *counts);

// A warning that says how much more to record, or NULL if the profile is not thin.
const char *thinness_warning(const struct counts *counts, struct arena *arena);
