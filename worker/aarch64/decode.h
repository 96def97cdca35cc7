// AArch64 instructions: their kind and target, and what they do to registers. Both go by bit
// masks, since capstone 4 lacks SVE, LSE, MTE and pointer authentication.
#pragma once

#include "common/base/bytes.h"
#include "common/elf/aarch64.h"
#include "worker/ir/instruction.h"

// Decodes the instruction that starts `code`, which is not empty, and never reads beyond it.
void a64_decode(struct bytes code, uint64_t address, struct instruction *instruction);

// Bit 31 of each set stands for the stack pointer. Whatever is not known reads and writes all.
struct effects a64_effects(uint32_t word);

// The width in bits of a conditional branch's distance, which starts at bit 5.
static inline unsigned a64_condition_reach(uint32_t word) {
  return (word & 0x7e000000) == 0x36000000 ? 14 : 19;
}

// b.cond, rather than a branch that tests a register.
static inline bool a64_branches_on_flags(uint32_t word) {
  return (word & 0xff000000) == 0x54000000;
}

enum a64_condition {
  CONDITION_NE = 1,
  CONDITION_HS = 2,
  CONDITION_LO = 3,
  CONDITION_HI = 8,
  CONDITION_LS = 9,
  CONDITION_ALWAYS = 14,
};
