// Hashes of instructions for fingerprints, without the bits that hold an address.
#include "worker/x86_64/x86_64.h"

// Of a few bytes, the hash costs less than the call to it.
#define XXH_INLINE_ALL
#include <xxhash.h>

#define LONGEST_INSTRUCTION 15
#define FIELD_SIZE 4

static bool is_prefix(uint8_t byte) {
  static const bool prefixes[256] = {
      [0x26] = true,          [0x2e] = true,          [0x36] = true, [0x3e] = true,
      [0x40 ... 0x4f] = true, [0x64 ... 0x67] = true, [0xf0] = true, [0xf2 ... 0xf3] = true};
  return prefixes[byte];
}

// The opcode, without the bits that name a register or a condition.
static uint32_t operation_of(const uint8_t *code, size_t size) {
  size_t at = 0;
  while (at + 1 < size && is_prefix(code[at]))
    at++;
  uint8_t opcode = code[at];
  if (opcode == 0x0f && at + 1 < size) {
    uint8_t second = code[at + 1];
    bool conditional = (second & 0xf0) == 0x40 || (second & 0xf0) == 0x90; // cmov, set
    return 0x0f00U | (conditional ? second & 0xfeU : second);
  }
  if ((opcode & 0xf0) == 0x50 || (opcode & 0xf0) == 0xb0) // push, pop, mov of a constant
    return opcode & 0xf8U;
  return opcode;
}

// Code that is not position-independent holds addresses as plain numbers.
static void clear_if_address(const struct image *image, uint8_t *field) {
  uint64_t value = load_le(field, FIELD_SIZE);
  vector_each (segment, &image->segments)
    if (segment->p_type == PT_LOAD && value - segment->p_vaddr <= segment->p_memsz)
      memset(field, 0, FIELD_SIZE);
}

struct instruction_hash x86_hash_instruction(const struct image *image, const uint8_t *code,
                                             const struct instruction *instruction) {
  // A direct branch has two lengths, and which one it gets depends on the code that it passes.
  if (instruction->kind == KIND_BRANCH) {
    size_t condition = instruction->displacement ? instruction->displacement - 1U : 0;
    return (struct instruction_hash){code[condition] & 0x0fU, 0};
  }
  if (is_direct_transfer(instruction))
    return (struct instruction_hash){0};

  size_t size = min_u64(instruction->size, LONGEST_INSTRUCTION);
  bool may_hold_address =
      instruction->use != USE_NONE ||
      (!image->position_independent && (instruction->displacement || instruction->immediate));
  if (!may_hold_address)
    return (struct instruction_hash){XXH3_64bits(code, size), operation_of(code, size)};
  uint8_t bytes[LONGEST_INSTRUCTION + FIELD_SIZE] = {0};
  memcpy(bytes, code, size);
  if (instruction->displacement && instruction->use != USE_NONE)
    memset(bytes + instruction->displacement, 0, FIELD_SIZE);
  else if (instruction->displacement && !image->position_independent)
    clear_if_address(image, bytes + instruction->displacement);
  if (instruction->immediate && !image->position_independent)
    clear_if_address(image, bytes + instruction->immediate);
  return (struct instruction_hash){XXH3_64bits(bytes, size), operation_of(code, size)};
}
