// The pieces that inserted x86-64 code is made of.
#pragma once

#include "worker/x86_64/x86_64.h"

enum {
  REX = 0x40,
  REX_W = 0x48,
  REX_R = 0x04,
  REX_X = 0x02,
  REX_B = 0x01,
  MOD_DISP8 = 0x40,
  MOD_DISP32 = 0x80,
  MOD_REGISTER = 0xc0,
  MOD_MASK = 0xc0,
  RM_SIB = 4,
  RM_RIP = 5,
  SIB_NO_INDEX = 0x20,
  SLOT = 8,
};

#define EMIT(assembler, ...)                                                                       \
  emit_bytes((assembler), (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static inline uint8_t rex_for(unsigned reg, unsigned rm) {
  return REX_W | (reg >= R8 ? REX_R : 0) | (rm >= R8 ? REX_B : 0);
}

static inline uint8_t modrm(unsigned mod, unsigned reg, unsigned rm) {
  return (uint8_t)(mod | (reg & 7) << 3 | (rm & 7));
}

// The 32 bits that end an instruction, and lead from there to `target` under a fix-up's `base`.
void x86_emit_distance(struct assembler *assembler, uint8_t base, uint64_t target);
// On IF_ABOVE_OR_EQUAL or IF_NOT_EQUAL.
void x86_emit_branch(struct assembler *assembler, enum x86_condition condition,
                     struct destination destination);
// A 64-bit operation on memory at a RIP-relative address.
void x86_emit_relative(struct assembler *assembler, uint8_t opcode, unsigned reg, uint8_t base,
                       uint64_t target);
// A one-byte push or pop.
void x86_push(struct assembler *assembler, uint8_t push);
void x86_pop(struct assembler *assembler, uint8_t pop);
// The same, past the red zone.
void x86_save(struct assembler *assembler, uint8_t push);
void x86_restore(struct assembler *assembler, uint8_t pop);
// Of all 64 bits of a register with a value below 2^31.
void x86_emit_comparison(struct assembler *assembler, unsigned number, uint64_t value);
