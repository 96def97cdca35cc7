// Carries counts from one build of an image over to another. Nothing here need be right for the
// output to be: counts only steer layout.
#pragma once

#include "common/model/counts.h"
#include "common/profile/outline.h"
#include "coordinator/profile/stale/functions.h"

// Appends to `result`, in no order. Returns how much of counts_weight(counts) found a place.
uint64_t carry_counts(const struct counts *counts, const outlined_function_vector *old,
                      struct function_index *index, struct arena *arena, struct counts *result);
