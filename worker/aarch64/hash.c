// Hashes of instructions for fingerprints, without the bits that hold an address.
#include "worker/aarch64/target.h"

#define OPERATION_SHIFT 24

// Encodings that may hold part of an address, and the bits that hold it.
static const struct address_field {
  uint32_t mask;
  uint32_t value;
  uint32_t field;
  bool has_base; // It is no address if the base register is the stack pointer.
} address_fields[] = {
    {0x7c000000, 0x14000000, 0x03ffffff, false}, // b, bl
    {0xff000000, 0x54000000, 0x00ffffe0, false}, // b.cond
    {0x7e000000, 0x34000000, 0x00ffffe0, false}, // cbz, cbnz
    {0x7e000000, 0x36000000, 0x0007ffe0, false}, // tbz, tbnz
    {0x1f000000, 0x10000000, 0x60ffffe0, false}, // adr, adrp
    {0x3b000000, 0x18000000, 0x00ffffe0, false}, // Literal loads.
    {0xffc00000, 0x91000000, 0x003ffc00, true},  // add, of :lo12:
    {0x3b000000, 0x39000000, 0x003ffc00, true},  // Loads and stores, at :lo12:
};

struct instruction_hash a64_hash_instruction(const struct image *image, const uint8_t *code,
                                             const struct instruction *instruction) {
  (void)image;
  uint32_t word = (uint32_t)load_le(code, min_u64(instruction->size, sizeof word));
  bool from_stack = a64_rn(word) == A64_SP;
  for (size_t i = 0; i < COUNT_OF(address_fields); i++) {
    const struct address_field *form = &address_fields[i];
    if ((word & form->mask) == form->value && !(form->has_base && from_stack))
      word &= ~form->field;
  }
  return (struct instruction_hash){word,
                                   instruction->kind == KIND_BRANCH ? 0 : word >> OPERATION_SHIFT};
}
