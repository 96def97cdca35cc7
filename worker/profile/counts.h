// Puts a function's part of the profile on its graph.
#pragma once

#include "worker/ir/function.h"

// Sets the `count` of every block, edge and entry, in executions or an estimate of them, and each
// block's `is_cold`. The function has no action blocks yet.
void apply_counts(struct function *function);
