// AArch64 instructions: their kind and target, and what they do to registers. Both go by bit
// masks, since capstone 4 lacks SVE, LSE, MTE and pointer authentication.
#pragma once

#include "common/arch/aarch64/encoding.h"
#include "common/base/bytes.h"
#include "worker/ir/instruction.h"

// Decodes the instruction that starts `code`, which is not empty, and never reads beyond it.
void a64_decode(struct bytes code, uint64_t address, struct instruction *instruction);

// Bit 31 of each set stands for the stack pointer. Whatever is not known reads and writes all.
struct effects a64_effects(uint32_t word);
// The same in the form of a hook.
struct disassembler;
void a64_find_effects(struct disassembler *disassembler, const uint8_t *code,
                      const struct instruction *instruction, struct effects *effects);

// The width in bits of a conditional branch's distance, which starts at bit 5.
static inline unsigned a64_condition_reach(uint32_t word) {
  return (word & 0x7e000000) == 0x36000000 ? 14 : 19;
}

// b.cond, rather than a branch that tests a register.
static inline bool a64_branches_on_flags(uint32_t word) {
  return (word & 0xff000000) == 0x54000000;
}

// `b`, without a condition.
static inline bool a64_is_jump(uint32_t word) {
  return (word & 0xfc000000) == A64_B;
}

// `mov` from one general register to another.
static inline bool a64_is_move(uint32_t word) {
  return (word & 0x7fe0ffe0) == 0x2a0003e0 && a64_rm(word) != A64_SP;
}

static inline bool a64_is_wide_move(uint32_t word) {
  return a64_is_move(word) && a64_bit(word, 31);
}

static inline bool a64_is_movz(uint32_t word) {
  return (word & 0x7f800000) == 0x52800000;
}

static inline bool a64_is_movk(uint32_t word) {
  return (word & 0x7f800000) == 0x72800000;
}

// A movk of anything but zeros, which the upper parts of an address usually are.
static inline bool a64_adds_bits(uint32_t word) {
  return a64_is_movk(word) && a64_field(word, 20, 5);
}

// madd, msub and their widening forms, with a 64-bit result and an addend other than zero.
static inline bool a64_is_wide_accumulation(uint32_t word) {
  return (word & 0xff400000) == 0x9b000000 && a64_field(word, 14, 10) != A64_SP;
}

// What linkers move out of line against errata. None of these depends on its own address.
static inline bool a64_may_be_in_veneer(uint32_t word) {
  return a64_has_unsigned_offset(word) || a64_is_wide_accumulation(word);
}

// Of a load or store of one register: log2 of its size.
static inline unsigned a64_access_shift(uint32_t word) {
  return a64_bit(word, 26) && a64_bit(word, 23) ? 4 : a64_field(word, 31, 30);
}

enum a64_condition {
  CONDITION_EQ = 0,
  CONDITION_NE = 1,
  CONDITION_HS = 2,
  CONDITION_LO = 3,
  CONDITION_HI = 8,
  CONDITION_LS = 9,
  CONDITION_ALWAYS = 14,
};
