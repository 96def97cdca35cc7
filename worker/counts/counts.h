// Puts a function's part of the profile on its graph.
#pragma once

#include "worker/ir/function.h"

// Sets the `count` of every block, edge and entry, in executions or an estimate of them, and each
// block's `is_cold`. The function has no action blocks yet.
void apply_counts(struct function *function);

// Without a profile: estimates the counts from the graph's shape, for choosing where to count.
void estimate_counts(struct function *function);

// Whether instrumentation counted the function, so that a block with no count did not run.
bool has_exact_counts(const struct function *function);
