// The target's hash_instruction hook.
#pragma once

#include "worker/ir/target.h"

struct instruction_hash aarch64_hash_instruction(const struct image *image, const uint8_t *code,
                                                 const struct instruction *instruction);
