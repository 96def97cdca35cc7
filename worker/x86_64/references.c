// References to code that no RIP-relative operand or direct branch shows.
#include "worker/x86_64/x86_64.h"

enum {
  MODRM_RIP_MASK = 0xc7,
  MODRM_RIP = 0x05,
};

static void note_absolute_operands(const struct scanned_region *region,
                                   const struct instruction *instruction) {
  const uint8_t *code = code_in(region, instruction);
  if (instruction->immediate)
    scan_note(region->scan, REFERENCE_FIXED, instruction->address,
              load_le(code + instruction->immediate,
                      min_u64(sizeof(uint64_t), instruction->size - instruction->immediate)));
  if (instruction->displacement && instruction->kind == KIND_PLAIN && instruction->use == USE_NONE)
    scan_note(region->scan, REFERENCE_READ, instruction->address,
              load_le(code + instruction->displacement, sizeof(uint32_t)));
}

void x86_find_references(const struct scanned_region *region) {
  for (size_t i = 0; !region->input->image.position_independent && i < region->count; i++)
    note_absolute_operands(region, &region->instructions[i]);
}

static bool starts_short_branch(uint8_t byte) {
  return (byte & 0xf0) == OP_JCC_SHORT || byte == OP_JMP_SHORT ||
         (byte >= OP_LOOPNE && byte <= OP_JRCXZ);
}

// Whether a 32-bit displacement from the next instruction may follow the byte at `offset`.
static bool precedes_displacement(const uint8_t *code, size_t offset) {
  uint8_t byte = code[offset];
  return byte == OP_CALL || byte == OP_JMP_NEAR || (byte & MODRM_RIP_MASK) == MODRM_RIP ||
         ((byte & 0xf0) == OP_JCC_NEAR && offset && code[offset - 1] == OP_ESCAPE);
}

void x86_find_possible_references(struct bytes code, uint64_t address, struct scan *scan) {
  for (size_t offset = 0; offset + 1 < code.size; offset++) {
    uint64_t field = address + offset + 1;
    const uint8_t *bytes = code.data + offset + 1;
    if (starts_short_branch(code.data[offset]))
      scan_note(scan, REFERENCE_POSSIBLE, 0, field + 1 + (uint64_t)(int8_t)bytes[0]);
    if (offset + 1 + sizeof(uint32_t) <= code.size && precedes_displacement(code.data, offset))
      scan_note(scan, REFERENCE_POSSIBLE, 0,
                field + sizeof(uint32_t) + (uint64_t)(int32_t)load_le(bytes, sizeof(uint32_t)));
  }
}
