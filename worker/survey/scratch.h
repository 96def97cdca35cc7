#pragma once

#include "worker/ir/target.h"

// Notes a REFERENCE_SCRATCH if the region reads scratch that it starts with, or that a call leaves.
void note_passed_scratch(struct input *input, const struct region *region,
                         const struct scanned_region *scanned);
