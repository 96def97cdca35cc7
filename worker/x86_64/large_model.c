// Position-independent code of the large model, and of the medium one for large data, has no
// operand that names what it refers to. A function works out the address of the GOT, and adds
// distances to it that it gives as numbers of 64 bits:
//
//   1: lea 1b(%rip), %r15; movabs $GOT - 1b, %r11; add %r11, %r15     or: lea GOT(%rip), %r15
//      movabs $symbol - GOT, %rax; add %r15, %rax
#include "worker/x86_64/encode.h"

enum {
  WIDE_MOVE_SIZE = 10,
  LEA_SIZE = 7,
  // In bytes: how far the parts of the GOT's address may lie apart, or follow the first distance.
  NEAR = 256,
  LONGEST_FUNCTION = 64 << 10,
  UNLISTED_BLOCK = 4 << 10, // Between functions, that of the place is searched, and the one before.
};

static bool is_wide_move(const uint8_t *code) {
  return (code[0] & ~REX_B) == (REX | REX_W) && (code[1] & ~7) == OP_MOV_IMMEDIATE;
}

static uint64_t address_of_got(const struct image *image) {
  uint64_t address = 0;
  if (image_dynamic_value(image, DT_PLTGOT, &address))
    return address;
  const struct section *section = image_section_named(image, ".got.plt");
  return section ? section->header.sh_addr : 0;
}

static bool forms_got(const uint8_t *code, uint64_t address, uint64_t got) {
  if (is_wide_move(code))
    return got - load_le(code + 2, sizeof got) - address + NEAR < 2 * NEAR;
  return (code[0] & ~REX_R) == (REX | REX_W) && code[1] == OP_LEA &&
         (code[2] & ~modrm(0, 7, 0)) == modrm(0, 0, RM_RIP) &&
         address + LEA_SIZE + (uint64_t)(int32_t)load_le(code + 3, sizeof(int32_t)) == got;
}

// Unoptimized code may give plain numbers in the same way, but has no use for the GOT's address.
static bool knows_got(struct input *input, uint64_t place, uint64_t got) {
  const struct region *region = input_region_around(input, place);
  uint64_t block = place - place % UNLISTED_BLOCK;
  uint64_t start =
      region ? region->address
             : max_u64(block - min_u64(block, UNLISTED_BLOCK), input_code_at(input, place)->start);
  uint64_t end =
      region ? start + min_u64(region->size, LONGEST_FUNCTION) : block + UNLISTED_BLOCK + NEAR;
  struct known_got_use *known = &input->known_got_use;
  if (known->start == start && known->end == end)
    return known->forms_got;
  *known = (struct known_got_use){start, end, false};
  struct bytes code = input_code_from(input, start);
  for (size_t at = 0; !known->forms_got && at + WIDE_MOVE_SIZE <= min_u64(code.size, end - start);
       at++)
    known->forms_got = forms_got(code.data + at, start + at, got);
  return known->forms_got;
}

uint64_t x86_address_from_got(struct input *input, const uint8_t *code,
                              const struct instruction *instruction) {
  if (instruction->size != WIDE_MOVE_SIZE || !is_wide_move(code) ||
      !input->image.position_independent)
    return 0;
  uint64_t distance = load_le(code + 2, sizeof distance);
  uint64_t got = fits_signed((int64_t)distance, 32) ? address_of_got(&input->image) : 0;
  return got && knows_got(input, instruction->address, got) ? got + distance : 0;
}
