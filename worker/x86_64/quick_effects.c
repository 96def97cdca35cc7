// The effects of the dozen operations that make up most of compiled code, straight from their
// bytes. effects.c is the authority, and tests hold this to it.
// Measured as in skim.c, it saves 2% of the time to instrument, and 1% to optimize.
#include "worker/x86_64/decode.h"

enum {
  READS_REG = 1 << 0,
  WRITES_REG = 1 << 1,
  READS_RM = 1 << 2,
  WRITES_RM = 1 << 3,
  SETS_FLAGS = 1 << 4,
  CANCELS = 1 << 5, // With one register as both operands, the result does not depend on it.
  USES_STACK = 1 << 6,
  NAMES_REGISTER = 1 << 7, // In the opcode, in place of a ModRM byte.

  COMPARES = READS_REG | READS_RM | SETS_FLAGS,
  LOADS = WRITES_REG | READS_RM,
  PUSHES = READS_RM | USES_STACK | NAMES_REGISTER,
  POPS = WRITES_RM | USES_STACK | NAMES_REGISTER,
  SETS = WRITES_RM | NAMES_REGISTER,
  UPDATES = READS_RM | WRITES_RM | SETS_FLAGS,
};

enum {
  GROUP_ARITHMETIC = 0x81,
  GROUP_SHORT_ARITHMETIC = 0x83,
  GROUP_MOVE = 0xc7,
};

// For one-byte opcodes with operands of 32 or 64 bits. Zero for the rest.
static const uint8_t roles[256] = {
    [0x01] = COMPARES | WRITES_RM,
    [0x03] = COMPARES | WRITES_REG, // add
    [0x09] = COMPARES | WRITES_RM,
    [0x0b] = COMPARES | WRITES_REG, // or
    [0x21] = COMPARES | WRITES_RM,
    [0x23] = COMPARES | WRITES_REG, // and
    [0x29] = COMPARES | WRITES_RM | CANCELS,
    [0x2b] = COMPARES | WRITES_REG | CANCELS, // sub
    [0x31] = COMPARES | WRITES_RM | CANCELS,
    [0x33] = COMPARES | WRITES_REG | CANCELS, // xor
    [0x39] = COMPARES,
    [0x3b] = COMPARES,
    [0x85] = COMPARES, // cmp, test
    [0x50 ... 0x57] = PUSHES,
    [0x58 ... 0x5f] = POPS,
    [0xb8 ... 0xbf] = SETS, // push, pop, mov
    [0x63] = LOADS,
    [0x8b] = LOADS,
    [0x8d] = LOADS,
    [0x89] = READS_REG | WRITES_RM, // mov, lea
};

// By the extension: add, and, sub, xor and cmp.
static const uint8_t arithmetic_roles[8] = {UPDATES, 0,       0,       0,
                                            UPDATES, UPDATES, UPDATES, READS_RM | SETS_FLAGS};

static unsigned group_role(const uint8_t *opcode) {
  if (opcode[0] == GROUP_ARITHMETIC || opcode[0] == GROUP_SHORT_ARITHMETIC)
    return arithmetic_roles[opcode[1] >> 3 & 7];
  return opcode[0] == GROUP_MOVE && !(opcode[1] >> 3 & 7) ? WRITES_RM : 0;
}

static register_set only_if(bool condition, register_set registers) {
  return registers & -(register_set)condition;
}

// The low three bits of `field`, and above them the lowest of `rex`.
static register_set register_in(unsigned field, unsigned rex) {
  return REGISTER_BIT((field & 7) | (rex & 1) << 3);
}

static register_set address_registers(const uint8_t *modrm, unsigned rex) {
  bool has_sib = (modrm[0] & 7) == 4;
  unsigned base = modrm[has_sib];
  return only_if(modrm[0] >= 0x40 || (base & 7) != 5, register_in(base, rex)) |
         only_if(has_sib, register_in(base >> 3, rex >> 1) & ~REGISTER_BIT(RSP));
}

static bool transfer_effects(const struct instruction *instruction, struct effects *effects) {
  register_set stack = only_if(instruction->kind == KIND_CALL, REGISTER_BIT(RSP));
  *effects = (struct effects){
      stack | only_if(instruction->kind == KIND_BRANCH, REGISTER_BIT(FLAGS_REGISTER)), stack, 0};
  return (instruction->kind == KIND_CALL || is_direct_branch(instruction)) &&
         !(instruction->flags & IS_ONE_WAY);
}

bool x86_quick_effects(const uint8_t *code, const struct instruction *instruction,
                       struct effects *effects) {
  if (instruction->kind != KIND_PLAIN)
    return transfer_effects(instruction, effects);
  bool has_rex = (code[0] & 0xf0) == 0x40;
  unsigned rex = (unsigned)only_if(has_rex, code[0]);
  const uint8_t *opcode = code + has_rex;
  unsigned role = roles[*opcode] ? roles[*opcode] : group_role(opcode);
  if (!role)
    return false;
  bool has_modrm = !(role & NAMES_REGISTER);
  const uint8_t *modrm = opcode + has_modrm;
  register_set reg = register_in(*modrm >> 3, rex >> 2);
  register_set rm = register_in(*modrm, rex);
  register_set reads = 0;
  if (has_modrm && *modrm < 0xc0) {
    reads = address_registers(modrm, rex);
    rm = 0;
  }
  if (!(role & CANCELS) || reg != rm)
    reads |= only_if(role & READS_REG, reg) | only_if(role & READS_RM, rm);
  register_set stack = only_if(role & USES_STACK, REGISTER_BIT(RSP));
  effects->kills = only_if(role & WRITES_REG, reg) | only_if(role & WRITES_RM, rm) |
                   only_if(role & SETS_FLAGS, REGISTER_BIT(FLAGS_REGISTER));
  effects->writes = effects->kills | stack;
  effects->reads = reads | stack;
  return true;
}
