// x86-64 instructions: their length, kind and fields, and what they do to registers.
#pragma once

#include "common/base/bytes.h"
#include "worker/ir/instruction.h"

enum x86_register {
  RAX,
  RCX,
  RDX,
  RBX,
  RSP,
  RBP,
  RSI,
  RDI,
  R8,
  R9,
  R10,
  R11,
  R12,
  R13,
  R14,
  R15,
  X86_RIP,
  X86_NO_REGISTER,
};

// Decodes the instruction that starts `code`, which is not empty, and never reads beyond it.
void x86_decode(struct bytes code, uint64_t address, struct instruction *instruction);
// The same without the shortcut for common forms, which tests hold to it.
void x86_decode_slowly(struct bytes code, uint64_t address, struct instruction *instruction);

enum x86_map {
  MAP_ONE_BYTE,
  MAP_0F,
  MAP_0F38,
  MAP_0F3A,
  MAP_VECTOR, // VEX, EVEX and XOP.
};

// The parts of an instruction, for matching patterns and for encoding variants of it.
struct x86_form {
  enum x86_map map;
  uint8_t opcode;
  uint8_t operand_size; // 8 with REX.W, else 2 with a 66 prefix, else 4. Byte opcodes aside.
  uint8_t prefix_count; // Legacy prefixes, without REX.
  bool has_rex;
  bool has_modrm;
  bool is_memory;      // The r/m operand.
  bool odd_addressing; // An fs, gs or address-size prefix.
  uint8_t reg;         // With REX.R. For group opcodes, the low three bits are the extension.
  uint8_t base;        // The r/m register, a memory operand's base, or the register in the opcode.
  uint8_t index;
  uint8_t scale; // 1, 2, 4 or 8.
  int32_t displacement;
  int64_t immediate; // Sign-extended.
  uint8_t selector;  // What picks among SSE and AVX variants: 0x66, 0xf2, 0xf3 or zero.
  // With MAP_VECTOR: the encoding's map, where 1 is 0F, and the register in its vvvv field.
  uint8_t vector_map;
  uint8_t third_register;
  uint8_t vector_size; // In bytes.
  bool is_evex;
  bool has_short_displacement;
  bool is_reg_high; // EVEX adds 16 to `reg`.
};

// `code` holds the bytes of a valid instruction.
void x86_form_of(const uint8_t *code, const struct instruction *instruction, struct x86_form *form);

struct disassembler;
void x86_effects(struct disassembler *disassembler, const uint8_t *code,
                 const struct instruction *instruction, struct effects *effects);
// The same for the commonest instructions, several times quicker. False for the others.
bool x86_quick_effects(const uint8_t *code, const struct instruction *instruction,
                       struct effects *effects);
