// Direct branches in the shortest form that reaches. Hints and bnd prefixes are dropped.
// loop and jrcxz have no long form, and become `loop 1f; jmp 2f; 1: jmp target; 2:` when far.
#include <string.h>

#include "worker/x86_64/x86_64.h"

enum {
  SHORT_SIZE = 2,
  NEAR_JUMP_SIZE = 5,
  NEAR_BRANCH_SIZE = 6,
  XBEGIN_MODRM = 0xf8,
  LONGEST_NOP = 9,
};

struct condition {
  uint8_t opcode;     // Of the short form, if there is one.
  bool counts_in_ecx; // A loop or jrcxz with an address-size prefix.
};

static bool is_loop(uint8_t opcode) {
  return opcode >= OP_LOOPNE && opcode <= OP_JRCXZ;
}

static struct condition condition_of(const struct branch *branch) {
  struct condition condition = {.opcode = OP_JMP_SHORT};
  bool address_size = false;
  for (size_t i = 0; i < branch->condition_size; i++) {
    uint8_t byte = branch->condition[i];
    address_size |= byte == OP_ADDRESS_SIZE;
    if (byte == OP_ESCAPE)
      byte = OP_JCC_SHORT | (branch->condition[i + 1] & 0xf);
    if ((byte & 0xf0) == OP_JCC_SHORT || is_loop(byte) || byte == OP_MOV_RM_IMMEDIATE)
      return (struct condition){byte ^ branch->inverted, address_size && is_loop(byte)};
  }
  return condition;
}

bool x86_uses_kept_flag(const uint8_t *code, const struct instruction *instruction) {
  if (instruction->kind != KIND_PLAIN)
    return false;
  struct x86_form form;
  x86_form_of(code, instruction, &form);
  if (form.map == MAP_0F38) // adcx, adox
    return form.opcode == 0xf6 && form.selector;
  if (x86_is(&form, 0x9c) || x86_is(&form, 0x9f) || x86_is(&form, 0xf5)) // pushf, lahf, cmc
    return true;
  bool shifts = (form.opcode & ~1) == 0xc0 || (form.opcode & ~3) == 0xd0;
  return form.map == MAP_ONE_BYTE && shifts && (form.reg & 6) == 2; // rcl, rcr
}

// Multiplications and tests of a bit do, though they leave other flags as they were, or undefined.
static bool sets_carry(const struct x86_form *form) {
  unsigned extension = form->reg & 7;
  if (form->map == MAP_0F) // bt, bts, btr and btc; the same with a number; imul
    return (form->opcode & 0xe7) == 0xa3 || (form->opcode == 0xba && extension >= 4) ||
           form->opcode == 0xaf;
  return form->map == MAP_ONE_BYTE && (((form->opcode & ~1) == 0xf6 && (extension & 6) == 4) ||
                                       (form->opcode & ~2) == 0x69); // mul, imul
}

// adc and sbb.
static bool reads_only_carry(const struct x86_form *form) {
  return form->map == MAP_ONE_BYTE && (((form->opcode & 0xf0) == 0x10 && (form->opcode & 7) <= 5) ||
                                       ((form->opcode & ~3) == 0x80 && (form->reg & 6) == 2));
}

bool x86_passes_carry(const uint8_t *setter_code, const struct instruction *setter,
                      const uint8_t *reader_code, const struct instruction *reader) {
  if (setter->kind != KIND_PLAIN || reader->kind != KIND_PLAIN)
    return false;
  struct x86_form first;
  struct x86_form second;
  x86_form_of(setter_code, setter, &first);
  x86_form_of(reader_code, reader, &second);
  return sets_carry(&first) && reads_only_carry(&second);
}

// inc and dec set every flag but the carry.
bool x86_tests_fresh_flags(const uint8_t *code, const struct instruction *before,
                           const struct instruction *branch) {
  struct x86_form form;
  x86_form_of(code, before, &form);
  uint8_t opcode = condition_of(&(struct branch){.condition = code + before->size,
                                                 .condition_size = branch->size})
                       .opcode;
  unsigned test = opcode & 0xe; // With its opposite.
  return x86_is(&form, OP_GROUP5) && (form.reg & 7) <= GROUP5_DEC &&
         (opcode & 0xf0) == OP_JCC_SHORT && test != IF_BELOW && test != IF_BELOW_OR_EQUAL;
}

uint32_t x86_branch_size(const struct branch *branch) {
  struct condition condition = condition_of(branch);
  uint32_t short_size = SHORT_SIZE + condition.counts_in_ecx;
  if (condition.opcode == OP_MOV_RM_IMMEDIATE)
    return NEAR_BRANCH_SIZE;
  if (branch->is_near && fits_signed(branch->distance - short_size, 8))
    return short_size;
  if (is_loop(condition.opcode))
    return short_size + SHORT_SIZE + NEAR_JUMP_SIZE;
  return condition.opcode == OP_JMP_SHORT ? NEAR_JUMP_SIZE : NEAR_BRANCH_SIZE;
}

static void write_long_opcode(uint8_t opcode, uint8_t *code) {
  if (opcode == OP_JMP_SHORT)
    code[0] = OP_JMP_NEAR;
  else if (opcode == OP_MOV_RM_IMMEDIATE)
    memcpy(code, (uint8_t[]){opcode, XBEGIN_MODRM}, 2);
  else if (is_loop(opcode))
    memcpy(code, (uint8_t[]){opcode, SHORT_SIZE, OP_JMP_SHORT, NEAR_JUMP_SIZE, OP_JMP_NEAR}, 5);
  else
    memcpy(code, (uint8_t[]){OP_ESCAPE, OP_JCC_NEAR | (opcode & 0xf)}, 2);
}

void x86_write_branch(const struct branch *branch, uint32_t size, uint8_t *code,
                      struct fixup *fixup) {
  struct condition condition = condition_of(branch);
  uint8_t *opcode = code;
  if (condition.counts_in_ecx)
    *opcode++ = OP_ADDRESS_SIZE;
  uint64_t displacement = branch->is_near ? (uint64_t)(branch->distance - size) : 0;
  if (size < NEAR_JUMP_SIZE) {
    opcode[0] = condition.opcode;
    opcode[1] = (uint8_t)displacement;
    return;
  }
  write_long_opcode(condition.opcode, opcode);
  fixup->kind = FIXUP_RELATIVE_32;
  fixup->offset = size - (uint32_t)sizeof(uint32_t);
  fixup->addend = -(int64_t)sizeof(uint32_t);
  store_le(code + fixup->offset, displacement, sizeof(uint32_t));
}

// The forms that Intel's and AMD's manuals both recommend.
void x86_write_nops(uint8_t *code, size_t size) {
  static const uint8_t nops[LONGEST_NOP][LONGEST_NOP] = {
      {0x90},
      {0x66, 0x90},
      {0x0f, 0x1f, 0x00},
      {0x0f, 0x1f, 0x40, 0x00},
      {0x0f, 0x1f, 0x44, 0x00, 0x00},
      {0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00},
      {0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00},
      {0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00},
      {0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00},
  };
  while (size) {
    size_t part = min_u64(size, LONGEST_NOP);
    memcpy(code, nops[part - 1], part);
    code += part;
    size -= part;
  }
}
