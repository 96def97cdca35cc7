// The A64 encodings that both rewriting and linking need, and the fix-ups that pass between them.
// Every instruction is one little-endian word.
#pragma once

#include "common/base/numbers.h"
#include "common/elf/image.h"
#include "common/model/fragment.h"

#define A64_SIZE 4
#define A64_PAGE 4096U // What adrp counts in, whatever the system's page size.

// With all operands zero.
#define A64_B 0x14000000U
#define A64_BL 0x94000000U
#define A64_BR 0xd61f0000U
#define A64_BLR 0xd63f0000U
#define A64_RET 0xd65f03c0U
#define A64_ADR 0x10000000U
#define A64_ADRP 0x90000000U
#define A64_ADD_IMMEDIATE 0x91000000U
#define A64_NOP 0xd503201fU
#define A64_BTI_C 0xd503245fU
#define A64_BTI_J 0xd503249fU
#define A64_BTI_JC 0xd50324dfU
#define A64_PACIASP 0xd503233fU
#define A64_PACIBSP 0xd503237fU

enum {
  A64_IP0 = 16, // A linker's veneer may overwrite these two in any call.
  A64_IP1 = 17,
  A64_FP = 29,
  A64_LR = 30,
  A64_SP = 31, // Or the zero register, depending on the instruction.
};

enum {
  FIXUP_A64_BRANCH = FIXUP_FIRST_OF_TARGET, // b or bl
  FIXUP_A64_PAGE,                           // adrp
  FIXUP_A64_LOW_12, // The rest of the address in add or a load; `flags` is log2 of its unit.
  FIXUP_A64_FAR,    // A veneer, which ends in br or blr. Where b or bl reaches, it becomes that.
};

// A veneer is `adrp; add; br` or `blr`. A call may use the link register for the address.
#define A64_VENEER_SIZE 12

// Whether a branch may fail to reach from the image's code to the copies, which follow its .bss.
// If the recipe's forecast of their size is too low, some functions are out of reach.
bool a64_is_far(const struct image *image, uint32_t growth_percent);

static inline uint32_t a64_word(const uint8_t *code) {
  return (uint32_t)load_le(code, A64_SIZE);
}

static inline uint32_t a64_field(uint32_t word, unsigned high, unsigned low) {
  return word >> low & ((2U << (high - low)) - 1);
}

static inline bool a64_bit(uint32_t word, unsigned number) {
  return word >> number & 1;
}

// The destination, or what a store stores.
static inline unsigned a64_rd(uint32_t word) {
  return a64_field(word, 4, 0);
}

// The first source, or the base of an address.
static inline unsigned a64_rn(uint32_t word) {
  return a64_field(word, 9, 5);
}

// The second source, or the index of an address.
static inline unsigned a64_rm(uint32_t word) {
  return a64_field(word, 20, 16);
}

static inline uint32_t a64_registers(unsigned rd, unsigned rn, unsigned rm) {
  return rd | rn << 5 | rm << 16;
}

// With the address still to be filled in.
static inline void a64_write_veneer(uint8_t *code, bool is_call) {
  unsigned number = is_call ? A64_LR : A64_IP1;
  const uint32_t words[] = {A64_ADRP | number, A64_ADD_IMMEDIATE | a64_registers(number, number, 0),
                            (is_call ? A64_BLR : A64_BR) | a64_registers(0, number, 0)};
  memcpy(code, words, sizeof(words));
}

static inline bool a64_is_adrp(uint32_t word) {
  return (word & 0x9f000000) == A64_ADRP;
}

// A 64-bit addition of an unshifted immediate, as follows an adrp.
static inline bool a64_is_add_immediate(uint32_t word) {
  return (word & 0xffc00000) == A64_ADD_IMMEDIATE;
}

static inline bool a64_is_load_or_store(uint32_t word) {
  return (word & 0x0a000000) == 0x08000000;
}

// A load or store at a base register plus a scaled 12-bit offset.
static inline bool a64_has_unsigned_offset(uint32_t word) {
  return (word & 0x3b000000) == 0x39000000;
}

static inline uint32_t a64_immediate_12(uint32_t word) {
  return a64_field(word, 21, 10);
}
