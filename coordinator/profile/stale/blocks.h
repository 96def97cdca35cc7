// Pairs the blocks of two builds of one function.
#pragma once

#include "common/profile/outline.h"

// For each block of `old`, one of `new` or NO_INDEX. No block is used twice.
uint32_t *match_blocks(const struct outline *old, const struct outline *new, struct arena *arena);
