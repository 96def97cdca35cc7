#include "worker/aarch64/decode.h"

#define CLREX 0xd503305fU
// FEAT_PAuth_LR signs return addresses with the address of the signing instruction.
#define PACM 0xd50324ffU

static void aim(struct instruction *instruction, uint32_t distance, unsigned bits) {
  instruction->target = instruction->address + (uint64_t)(sign_extend(distance, bits) * A64_SIZE);
}

static enum instruction_kind register_branch_kind(uint32_t word) {
  switch (a64_field(word, 23, 21)) {
  case 0:
    return KIND_INDIRECT_JUMP;
  case 1:
    return KIND_INDIRECT_CALL;
  case 2:
  case 4 ... 5: // eret, drps
    return KIND_RETURN;
  default:
    return KIND_INVALID;
  }
}

static enum instruction_kind decode_system(uint32_t word, struct instruction *instruction) {
  if (word == A64_BTI_C || word == A64_BTI_J || word == A64_BTI_JC || word == A64_PACIASP ||
      word == A64_PACIBSP)
    instruction->flags = IS_LANDING_MARKER;
  if ((word & 0xfffff0ff) == CLREX)
    instruction->flags = IS_EXCLUSIVE_STORE;
  if (word == PACM)
    return KIND_INVALID;
  return word == A64_NOP ? KIND_NOP : KIND_PLAIN;
}

// Encodings of this group that are not known may be branches of a later architecture.
static enum instruction_kind decode_control(uint32_t word, struct instruction *instruction) {
  if ((word & 0x7c000000) == A64_B) {
    aim(instruction, word, 26);
    return a64_bit(word, 31) ? KIND_CALL : KIND_JUMP;
  }
  if ((word & 0x7c000000) == 0x34000000 || a64_branches_on_flags(word)) {
    aim(instruction, word >> 5, a64_condition_reach(word));
    bool is_always = a64_branches_on_flags(word) && a64_field(word, 3, 0) >= CONDITION_ALWAYS;
    return is_always ? KIND_JUMP : KIND_BRANCH;
  }
  if ((word & 0xfe1f0000) == A64_BR)
    return register_branch_kind(word);
  if ((word & 0xffe0001f) == 0xd4000001) // svc
    instruction->flags = IS_SYSTEM_CALL;
  if ((word & 0xff000000) == 0xd4000000)
    return a64_field(word, 23, 21) ? KIND_TRAP : KIND_PLAIN; // brk and hlt, or svc
  return (word & 0xff800000) == 0xd5000000 ? decode_system(word, instruction) : KIND_INVALID;
}

static enum instruction_kind decode_immediate(uint32_t word, struct instruction *instruction) {
  if ((word & 0x1f000000) != A64_ADR)
    return (word & 0xff800000) == 0xf3800000 ? KIND_INVALID : KIND_PLAIN; // autiasppc
  uint64_t distance =
      (uint64_t)sign_extend(a64_field(word, 23, 5) << 2 | a64_field(word, 30, 29), 21);
  instruction->use = a64_is_adrp(word) ? USE_PAGE : USE_ADDRESS;
  instruction->target = a64_is_adrp(word) ? (instruction->address / A64_PAGE + distance) * A64_PAGE
                                          : instruction->address + distance;
  return KIND_PLAIN;
}

static enum instruction_kind decode_memory(uint32_t word, struct instruction *instruction) {
  if ((word & 0x3b000000) == 0x18000000) {
    if ((word & 0xc4000000) == 0xc4000000)
      return KIND_INVALID;
    instruction->use = USE_MEMORY;
    aim(instruction, word >> 5, 19);
  }
  bool is_casp = !a64_bit(word, 31) && a64_bit(word, 21);
  if ((word & 0x3f800000) == 0x08000000 && !is_casp)
    instruction->flags = a64_bit(word, 22) ? IS_EXCLUSIVE_LOAD : IS_EXCLUSIVE_STORE;
  return KIND_PLAIN;
}

static enum instruction_kind decode_word(uint32_t word, struct instruction *instruction) {
  if (a64_is_load_or_store(word))
    return decode_memory(word, instruction);
  switch (a64_field(word, 28, 25)) {
  case 0:
    if (word >> 16 == 0) // udf
      return KIND_TRAP;
    return a64_bit(word, 31) ? KIND_PLAIN : KIND_INVALID; // SME
  case 1:
  case 3:
    return KIND_INVALID;
  case 8 ... 9:
    return decode_immediate(word, instruction);
  case 10 ... 11:
    return decode_control(word, instruction);
  default:
    instruction->is_delicate = a64_is_wide_accumulation(word);
    return (word & 0xffff83ff) == 0xdac183fe ? KIND_INVALID : KIND_PLAIN; // paciasppc
  }
}

void a64_decode(struct bytes code, uint64_t address, struct instruction *instruction) {
  uint64_t size = min_u64(code.size, A64_SIZE - address % A64_SIZE);
  *instruction = (struct instruction){.address = address, .size = (uint8_t)size};
  instruction->kind =
      (uint8_t)(size == A64_SIZE ? decode_word(a64_word(code.data), instruction) : KIND_INVALID);
}
