// What instructions do to the general registers and the flags. Each opcode has a role, which says
// how it uses its operands and which registers it uses without naming them. Rare opcodes have
// none, and are left to capstone.
#include "common/base/numbers.h"
#include "worker/ir/disassembler.h"
#include "worker/x86_64/decode.h"

enum {
  READS_REG = 1 << 0,
  WRITES_REG = 1 << 1,
  READS_RM = 1 << 2,
  WRITES_RM = 1 << 3,
  READS_THIRD = 1 << 4,
  WRITES_THIRD = 1 << 5,
  READS_FLAGS = 1 << 6,
  WRITES_FLAGS = 1 << 7,
  // All six. Not where the manuals leave SF or ZF undefined: processors do keep those.
  SETS_FLAGS = 1 << 8,
  BYTE_REG = 1 << 9,
  BYTE_RM = 1 << 10,
  MAY_KEEP = 1 << 11,      // The destination may keep its value.
  KILLS_UNNAMED = 1 << 12, // The unnamed outputs are written like operands.
  UNKNOWN = 1 << 13,
  ANYTHING = 1 << 14, // Leaves the program, or is known to be beyond capstone.

  BYTES = BYTE_REG | BYTE_RM,
  LOADS = WRITES_REG | READS_RM,
  STORES = READS_REG | WRITES_RM,
  UPDATES_REG = READS_REG | WRITES_REG,
  UPDATES_RM = READS_RM | WRITES_RM,
  EXCHANGES = UPDATES_REG | UPDATES_RM,
};

// Sets of unnamed registers.
enum {
  A = 1 << RAX,
  B = 1 << RBX,
  C = 1 << RCX,
  D = 1 << RDX,
  SP = 1 << RSP,
  BP = 1 << RBP,
  SI = 1 << RSI,
  DI = 1 << RDI,
  SYSTEM_CALL_INPUTS = A | DI | SI | D | 1 << R10 | 1 << R8 | 1 << R9 | SP,
  SYSTEM_CALL_OUTPUTS = A | C | 1 << R11,
};

// In the maps 0F38 and 0F3A: cmpccxadd, the bit manipulations and rorx.
enum {
  FIRST_PROMOTED = 0xe0
};

struct role {
  unsigned operands;
  uint16_t reads;
  uint16_t writes;
};

static struct role named(unsigned operands) {
  return (struct role){.operands = operands};
}

static struct role unnamed(unsigned operands, uint16_t reads, uint16_t writes) {
  return (struct role){operands, reads, writes};
}

// In most pairs of opcodes, the even one works on bytes.
static unsigned width_of(const struct x86_form *form) {
  return form->opcode & 1 ? 0 : BYTES;
}

enum arithmetic {
  ADD,
  OR,
  ADC,
  SBB,
  AND,
  SUB,
  XOR,
  CMP
};

static unsigned arithmetic_flags(enum arithmetic operation) {
  return SETS_FLAGS | (operation == ADC || operation == SBB ? READS_FLAGS : 0);
}

// Opcodes below 0x40: eight operations in six forms.
static struct role arithmetic_role(const struct x86_form *form) {
  enum arithmetic operation = form->opcode >> 3;
  unsigned operands = arithmetic_flags(operation) | width_of(form);
  if (form->opcode & 4)
    return unnamed(operands | KILLS_UNNAMED, A, operation == CMP ? 0 : A);
  if (operation != CMP)
    operands |= form->opcode & 2 ? WRITES_REG : WRITES_RM;
  bool cancels = operation == SBB || operation == SUB || operation == XOR;
  if (cancels && !form->is_memory && form->reg == form->base)
    return named(operands);
  return named(operands | READS_REG | READS_RM);
}

static struct role immediate_arithmetic_role(const struct x86_form *form) {
  enum arithmetic operation = form->reg & 7;
  bool sets_all = operation == OR && form->immediate == -1;
  return named(arithmetic_flags(operation) | width_of(form) | (sets_all ? 0 : READS_RM) |
               (operation == CMP ? 0 : WRITES_RM));
}

// A count of zero leaves the flags alone, and rotations change only two of them.
static struct role shift_role(const struct x86_form *form) {
  unsigned operation = form->reg & 7;
  bool by_register = form->opcode >= 0xd2;
  bool surely_shifts = form->opcode >= 0xd0 ? !by_register : form->immediate & 31;
  unsigned flags = operation >= 4 && surely_shifts ? SETS_FLAGS : WRITES_FLAGS;
  if (operation == 2 || operation == 3)
    flags |= READS_FLAGS;
  return unnamed(UPDATES_RM | flags | width_of(form), by_register ? C : 0, 0);
}

static struct role unary_role(const struct x86_form *form) {
  unsigned operands = READS_RM | width_of(form);
  uint16_t pair = width_of(form) ? A : A | D;
  switch (form->reg & 7) {
  case 0 ... 1: // test
    return named(operands | SETS_FLAGS);
  case 2: // not
    return named(operands | WRITES_RM);
  case 3: // neg
    return named(operands | WRITES_RM | SETS_FLAGS);
  case 4 ... 5: // mul
    return unnamed(operands | WRITES_FLAGS | KILLS_UNNAMED, A, pair);
  default: // div
    return unnamed(operands | WRITES_FLAGS | KILLS_UNNAMED, pair, pair);
  }
}

static struct role group_five_role(const struct x86_form *form) {
  switch (form->reg & 7) {
  case 0 ... 1: // inc, dec
    return named(UPDATES_RM | WRITES_FLAGS | width_of(form));
  case 2: // call
  case 6: // push
    return unnamed(READS_RM, SP, SP);
  case 4: // jmp
    return named(READS_RM);
  default:
    return named(ANYTHING);
  }
}

static struct role x87_role(const struct x86_form *form) {
  if (form->is_memory)
    return named(0);
  unsigned operation = form->reg & 7;
  bool is_db = form->opcode == 0xdb;
  if ((form->opcode == 0xda || is_db) && operation < 4) // fcmov
    return named(READS_FLAGS);
  if ((form->opcode == 0xdf || is_db) && (operation == 5 || operation == 6)) // fcomi
    return named(WRITES_FLAGS);
  return form->opcode == 0xdf && operation == 4 ? unnamed(0, 0, A) : named(0); // fnstsw
}

static struct role one_byte_role(const struct x86_form *form) {
  unsigned width = width_of(form);
  switch (form->opcode) {
  case 0x00 ... 0x3f:
    return arithmetic_role(form);
  case 0x50 ... 0x57: // push
    return unnamed(READS_RM, SP, SP);
  case 0x58 ... 0x5f: // pop
  case 0x8f:
    return unnamed(WRITES_RM, SP, SP);
  case 0x63: // movsxd
    return named(LOADS);
  case 0x68: // push
  case 0x6a:
  case 0xc2 ... 0xc3: // ret
  case 0xe8:          // call
    return unnamed(0, SP, SP);
  case 0x69: // imul
  case 0x6b:
    return named(LOADS | WRITES_FLAGS);
  case 0x70 ... 0x7f:
    return named(READS_FLAGS);
  case 0x80 ... 0x83:
    return immediate_arithmetic_role(form);
  case 0x84 ... 0x85: // test
    return named(READS_REG | READS_RM | SETS_FLAGS | width);
  case 0x86 ... 0x87:
    return named(EXCHANGES | width);
  case 0x88 ... 0x89:
    return named(STORES | width);
  case 0x8a ... 0x8b:
  case 0x8d:
    return named(LOADS | width);
  case 0x90 ... 0x97: // xchg, or pause
    return form->base == RAX ? named(0) : unnamed(UPDATES_RM | MAY_KEEP, A, A);
  case 0x98: // cdqe
    return unnamed(0, A, A);
  case 0x99: // cqo
    return unnamed(KILLS_UNNAMED, A, D);
  case 0x9b: // fwait
  case 0xe9:
  case 0xeb:
    return named(0);
  case 0xa4 ... 0xa7: // String instructions.
  case 0xaa ... 0xaf:
    return unnamed(READS_FLAGS | WRITES_FLAGS, A | C | SI | DI, A | C | SI | DI);
  case 0xa8 ... 0xa9: // test
    return unnamed(SETS_FLAGS, A, 0);
  case 0xb0 ... 0xb7:
    return named(WRITES_RM | BYTES);
  case 0xb8 ... 0xbf:
    return named(WRITES_RM);
  case 0xc0 ... 0xc1:
  case 0xd0 ... 0xd3:
    return shift_role(form);
  case 0xc6 ... 0xc7: // mov, unless xabort or xbegin
    return form->reg & 7 ? named(ANYTHING) : named(WRITES_RM | width);
  case 0xc8 ... 0xc9: // enter, leave
    return unnamed(0, SP | BP, SP | BP);
  case 0xca ... 0xcf: // Far returns and interrupts.
  case 0xf1:
  case 0xf4:
    return named(ANYTHING);
  case 0xd8 ... 0xdf:
    return x87_role(form);
  case 0xf6 ... 0xf7:
    return unary_role(form);
  case 0xfe ... 0xff:
    return group_five_role(form);
  default:
    return named(UNKNOWN);
  }
}

// The SSE opcodes of the 0F map, which VEX and EVEX share.
static struct role sse_role(const struct x86_form *form) {
  bool is_scalar = form->selector == 0xf2 || form->selector == 0xf3;
  switch (form->opcode) {
  case 0x2a: // cvtsi2sd
    return named(is_scalar ? READS_RM : 0);
  case 0x2c ... 0x2d: // cvtsd2si
    return named(is_scalar ? WRITES_REG : 0);
  case 0x2e ... 0x2f: // comisd
    return named(SETS_FLAGS);
  case 0x50: // movmskpd
  case 0xc5: // pextrw
  case 0xd7: // pmovmskb
    return named(WRITES_REG);
  case 0x6e: // movd
  case 0xc4: // pinsrw
    return named(READS_RM);
  case 0x7e: // movd, or movq between vectors
    return named(is_scalar ? 0 : WRITES_RM);
  case 0x10 ... 0x17:
  case 0x28 ... 0x29:
  case 0x2b:
  case 0x51 ... 0x6d:
  case 0x6f ... 0x77:
  case 0x7c ... 0x7d:
  case 0x7f:
  case 0xc2:
  case 0xc6:
  case 0xd0 ... 0xd6:
  case 0xd8 ... 0xf6:
  case 0xf8 ... 0xfe:
    return named(0);
  default:
    return named(UNKNOWN);
  }
}

static struct role two_byte_role(const struct x86_form *form) {
  switch (form->opcode) {
  case 0x00 ... 0x01: // Calls to hypervisors and enclaves are among these.
  case 0x07:
  case 0x0b:
  case 0x34 ... 0x37:
  case 0xb9:
  case 0xff:
    return named(ANYTHING);
  case 0x05: // The kernel restores the flags.
    return unnamed(READS_FLAGS | WRITES_FLAGS, SYSTEM_CALL_INPUTS, SYSTEM_CALL_OUTPUTS);
  case 0x0d: // Prefetches and nops.
  case 0x18:
  case 0x1f:
    return named(0);
  case 0x1e: // endbr64, or rdssp, which does nothing without a shadow stack
    return named((form->reg & 7) == 1 ? UPDATES_RM | MAY_KEEP : 0);
  case 0x40 ... 0x4f: // cmov
    return named(UPDATES_REG | READS_RM | MAY_KEEP | READS_FLAGS);
  case 0x80 ... 0x8f:
    return named(READS_FLAGS);
  case 0x90 ... 0x9f: // set
    return named(WRITES_RM | BYTES | READS_FLAGS);
  case 0xa3: // bt
    return named(READS_REG | READS_RM | WRITES_FLAGS);
  case 0xa4: // shld, shrd, bts, btr, btc
  case 0xab ... 0xac:
  case 0xb3:
  case 0xbb:
    return named(READS_REG | UPDATES_RM | MAY_KEEP | WRITES_FLAGS);
  case 0xaf: // imul
    return named(UPDATES_REG | READS_RM | WRITES_FLAGS);
  case 0xb0 ... 0xb1: // cmpxchg
    return unnamed(READS_REG | UPDATES_RM | MAY_KEEP | SETS_FLAGS | width_of(form), A, A);
  case 0xb6 ... 0xb7: // movzx, movsx
  case 0xbe ... 0xbf:
    return named(LOADS | (width_of(form) & BYTE_RM));
  case 0xb8: // popcnt
    return named(LOADS | SETS_FLAGS);
  case 0xba: // bt and its kin
    return named(((form->reg & 7) == 4 ? READS_RM : UPDATES_RM) | WRITES_FLAGS);
  case 0xbc ... 0xbd: // bsf and bsr, which is also how older processors read tzcnt and lzcnt
    return named(UPDATES_REG | READS_RM | MAY_KEEP | WRITES_FLAGS);
  case 0xc0 ... 0xc1: // xadd
    return named(EXCHANGES | SETS_FLAGS | width_of(form));
  case 0xc8 ... 0xcf: // bswap
    return named(UPDATES_RM);
  default:
    return sse_role(form);
  }
}

static struct role map_0f38_role(const struct x86_form *form) {
  bool is_vector = form->map == MAP_VECTOR;
  switch (form->opcode) {
  case 0x0e ... 0x0f: // Vector tests.
  case 0x17:
    return named(WRITES_FLAGS);
  case 0x00 ... 0x0d:
  case 0x10 ... 0x16:
  case 0x18 ... 0x47:
  case 0x58 ... 0x5b:
  case 0x78 ... 0x79:
  case 0x96 ... 0x9f:
  case 0xa6 ... 0xbf:
  case 0xdb ... 0xdf: // AES, unless with a key locker
    return named(form->opcode >= 0xdb && form->selector != 0x66 ? UNKNOWN : 0);
  case 0xf2: // andn
    return named(is_vector ? LOADS | READS_THIRD | SETS_FLAGS : UNKNOWN);
  case 0xf3: // blsr and its kin
    return named(is_vector ? READS_RM | WRITES_THIRD | SETS_FLAGS : UNKNOWN);
  case 0xf5: // bzhi, pext, pdep
    return named(is_vector ? LOADS | READS_THIRD | (form->selector ? 0 : SETS_FLAGS) : UNKNOWN);
  case 0xf7: // bextr, and shifts that spare the flags
    return named(is_vector ? LOADS | READS_THIRD | (form->selector ? 0 : WRITES_FLAGS) : UNKNOWN);
  default:
    return named(UNKNOWN);
  }
}

static struct role map_0f3a_role(const struct x86_form *form) {
  switch (form->opcode) {
  case 0x14 ... 0x17: // pextr
    return named(WRITES_RM);
  case 0x20: // pinsr
  case 0x22:
    return named(READS_RM);
  case 0x00 ... 0x0f:
  case 0x18 ... 0x1f:
  case 0x21:
  case 0x23 ... 0x4c:
    return named(0);
  case 0xf0: // rorx
    return named(form->map == MAP_VECTOR ? LOADS : UNKNOWN);
  default:
    return named(UNKNOWN);
  }
}

static struct role role_by_opcode(const struct x86_form *form) {
  switch (form->map == MAP_VECTOR ? form->vector_map : form->map) {
  case MAP_ONE_BYTE:
    return one_byte_role(form);
  case MAP_0F:
    return form->map == MAP_VECTOR ? sse_role(form) : two_byte_role(form);
  case MAP_0F38:
    return map_0f38_role(form);
  case MAP_0F3A:
    return map_0f3a_role(form);
  default:
    return named(UNKNOWN);
  }
}

// APX gives EVEX forms to the VEX instructions on general registers. They may name r16 to r31, and
// with the NF bit they keep the flags. Vector instructions may have such a register as `reg`.
static struct role role_of(const struct x86_form *form) {
  struct role role = role_by_opcode(form);
  bool is_promoted = form->is_evex && form->vector_map != MAP_0F && form->opcode >= FIRST_PROMOTED;
  bool names_high_register = form->is_reg_high && role.operands & UPDATES_REG;
  return is_promoted || names_high_register ? named(ANYTHING) : role;
}

// Without REX, byte registers 4 to 7 are the second bytes of the first four.
static register_set register_bit(const struct x86_form *form, unsigned number, bool is_byte) {
  if (number > R15)
    return 0;
  return REGISTER_BIT(is_byte && !form->has_rex ? number & 3 : number);
}

static void apply_role(const struct x86_form *form, struct role role, struct effects *effects) {
  unsigned operands = role.operands;
  register_set reg = register_bit(form, form->reg, operands & BYTE_REG);
  register_set rm = form->is_memory ? 0 : register_bit(form, form->base, operands & BYTE_RM);
  register_set third = register_bit(form, form->third_register, false);
  register_set flags = REGISTER_BIT(FLAGS_REGISTER);
  register_set outputs = (operands & WRITES_REG ? reg : 0) | (operands & WRITES_RM ? rm : 0) |
                         (operands & WRITES_THIRD ? third : 0);
  effects->reads = role.reads | (operands & READS_REG ? reg : 0) | (operands & READS_RM ? rm : 0) |
                   (operands & READS_THIRD ? third : 0) | (operands & READS_FLAGS ? flags : 0);
  effects->writes = role.writes | outputs | (operands & (WRITES_FLAGS | SETS_FLAGS) ? flags : 0);
  effects->kills = operands & SETS_FLAGS ? flags : 0;
  if (form->operand_size >= 4 && !(operands & (BYTE_REG | MAY_KEEP)))
    effects->kills |= outputs | (operands & KILLS_UNNAMED ? role.writes : 0);
}

static register_set capstone_register_bit(unsigned name) {
  static const uint16_t first_names[][5] = {
      {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
      {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
      {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
      {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
      {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL, X86_REG_SPL},
      {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL, X86_REG_BPL},
      {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL, X86_REG_SIL},
      {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL, X86_REG_DIL},
  };
  static const uint16_t names_of_r8[] = {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B};
  for (size_t width = 0; width < COUNT_OF(names_of_r8); width++)
    if (name - names_of_r8[width] <= R15 - R8)
      return REGISTER_BIT(R8 + name - names_of_r8[width]);
  for (size_t number = 0; number < COUNT_OF(first_names); number++)
    for (size_t width = 0; width < COUNT_OF(first_names[0]); width++)
      if (first_names[number][width] == name)
        return REGISTER_BIT(number);
  return 0;
}

// Capstone confuses reads with writes at times, omits unnamed registers, and takes some new
// instructions for old ones. So its operands are joined by every register that an instruction may
// use without naming it, and by every field that may name one.
static register_set ask_capstone(struct disassembler *disassembler, struct bytes code,
                                 const struct x86_form *form) {
  const cs_insn *decoded = disassemble(disassembler, code, 0);
  if (!decoded)
    return ALL_REGISTERS;
  register_set used = A | B | C | D | SP | SI | DI | REGISTER_BIT(FLAGS_REGISTER);
  const cs_x86 *detail = &decoded->detail->x86;
  for (size_t i = 0; i < detail->op_count; i++)
    if (detail->operands[i].type == X86_OP_REG)
      used |= capstone_register_bit(detail->operands[i].reg);
  return used | register_bit(form, form->base, false) | register_bit(form, form->reg, false) |
         register_bit(form, form->third_register, false);
}

void x86_effects(struct disassembler *disassembler, const uint8_t *code,
                 const struct instruction *instruction, struct effects *effects) {
  *effects = (struct effects){0};
  if (instruction->kind == KIND_NOP)
    return;
  struct x86_form form = {0};
  struct role role = named(ANYTHING);
  if (instruction->kind != KIND_INVALID) {
    x86_form_of(code, instruction, &form);
    role = role_of(&form);
  }
  if (role.operands & ANYTHING)
    effects->reads = effects->writes = ALL_REGISTERS;
  else if (role.operands & UNKNOWN)
    effects->reads = effects->writes =
        ask_capstone(disassembler, (struct bytes){code, instruction->size}, &form);
  else
    apply_role(&form, role, effects);
  if (form.is_memory)
    effects->reads |=
        register_bit(&form, form.base, false) | register_bit(&form, form.index, false);
}
