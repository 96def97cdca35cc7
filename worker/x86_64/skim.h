// The `skim` hook of worker/ir/target.h: the ends of instructions, several times quicker than by
// decoding them.
#pragma once

#include "worker/ir/target.h"

bool x86_skim(struct bytes code, uint8_t *marks);
