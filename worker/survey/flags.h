#pragma once

#include "worker/ir/target.h"

// Notes a REFERENCE_FLAGS if the region reads the flags that it starts with, or that a call leaves.
void note_passed_flags(struct input *input, const struct region *region,
                       const struct scanned_region *scanned);
