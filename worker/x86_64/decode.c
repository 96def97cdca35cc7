// An x86 instruction is prefixes, an opcode, a ModRM byte with its SIB byte and displacement, and
// an immediate. A table for each opcode map says which of these follow, which gives the length
// without knowing what the instruction does. A few undefined encodings within defined opcodes pass
// as plain instructions: their copies fault just as the originals do.
//
// APX's own encodings are invalid here, so functions that use them stay where they are: the REX2
// prefix (D5, also that of jmpabs), EVEX's map 4 (legacy instructions with a new destination or no
// flags, ccmp, ctest, push2 and pop2), and EVEX with r16 to r31 as a base, an index or the r/m
// register. What APX adds within the older EVEX layout is decoded, and effects.c allows for it.
#include "worker/x86_64/decode.h"

#include "common/base/numbers.h"

enum {
  LONGEST_INSTRUCTION = 15,
  LOOKAHEAD = 32, // Parsing may look this far before it finds that an instruction is too long.
  SPLIT_STACK_LIMIT = 0x70, // Its offset in the thread control block.
};

enum {
  REX_B = 1,
  REX_X = 2,
  REX_R = 4,
  REX_W = 8,
  EVEX_REG_IS_LOW = 0x10, // R', inverted.
};

enum prefix {
  PREFIX_OPERAND = 1,
  PREFIX_ADDRESS = 2,
  PREFIX_FS = 4,
  PREFIX_GS = 8,
  PREFIX_REP = 16,
  PREFIX_REPNE = 32,
  PREFIX_LOCK = 64,
  PREFIX_IGNORED = 128, // The other segments, which double as branch hints.
};

static const uint8_t prefix_bits[256] = {
    [0x26] = PREFIX_IGNORED, [0x2e] = PREFIX_IGNORED, [0x36] = PREFIX_IGNORED,
    [0x3e] = PREFIX_IGNORED, [0x64] = PREFIX_FS,      [0x65] = PREFIX_GS,
    [0x66] = PREFIX_OPERAND, [0x67] = PREFIX_ADDRESS, [0xf0] = PREFIX_LOCK,
    [0xf2] = PREFIX_REPNE,   [0xf3] = PREFIX_REP,
};

// An opcode's shape: what follows it, and its kind.
enum {
  IMMEDIATE_MASK = 7,   // The size of the immediate, unless one of the next three.
  IMMEDIATE_WORD = 5,   // 4 bytes, or 2 for a 16-bit operand.
  IMMEDIATE_FULL = 6,   // As wide as the operand.
  IMMEDIATE_OFFSET = 7, // As wide as an address.
  MODRM = 8,
  KIND_SHIFT = 4,
  KIND_MASK = 15,
  IRREGULAR = 0x100, // Other bytes have a say in the shape.
  ESCAPE = 0x200,    // Starts VEX, EVEX or XOP.
  RELATIVE = 0x400,  // The immediate is a branch's distance.
  ONE_WAY = 0x800,
  REGULAR_AT_ZERO = 0x1000, // Irregular, but the shape holds if ModRM's extension is zero.
};

// Abbreviations for the two tables, after those of the processor manuals.
enum {
  NO = 0,
  IB = 1,
  I3 = 3,
  IZ = IMMEDIATE_WORD,
  IV = IMMEDIATE_FULL,
  OF = IMMEDIATE_OFFSET,
  MR = MODRM,
  MB = MODRM | 1,
  MZ = MODRM | IMMEDIATE_WORD,
  GR = MODRM | IRREGULAR,
  GM = MR | IRREGULAR | REGULAR_AT_ZERO,
  GB = MB | IRREGULAR | REGULAR_AT_ZERO,
  GZ = MZ | IRREGULAR | REGULAR_AT_ZERO,
  IR = IRREGULAR,
  ES = ESCAPE | IRREGULAR,
  XX = KIND_INVALID << KIND_SHIFT,
  TR = KIND_TRAP << KIND_SHIFT,
  TM = TR | MODRM,
  RT = KIND_RETURN << KIND_SHIFT,
  RW = RT | 2,
  B1 = KIND_BRANCH << KIND_SHIFT | RELATIVE | 1,
  B4 = KIND_BRANCH << KIND_SHIFT | RELATIVE | 4,
  LP = B1 | ONE_WAY,
  J1 = KIND_JUMP << KIND_SHIFT | RELATIVE | 1,
  J4 = KIND_JUMP << KIND_SHIFT | RELATIVE | 4,
  CL = KIND_CALL << KIND_SHIFT | RELATIVE | 4,
};

// By enum x86_map: one-byte opcodes, and those after 0F.
static const uint16_t shapes[2][256] = {
    {
        MR, MR, MR, MR, IB, IZ, XX, XX, MR, MR, MR, MR, IB, IZ, XX, XX, // 00
        MR, MR, MR, MR, IB, IZ, XX, XX, MR, MR, MR, MR, IB, IZ, XX, XX, // 10
        MR, MR, MR, MR, IB, IZ, XX, XX, MR, MR, MR, MR, IB, IZ, XX, XX, // 20
        MR, MR, MR, MR, IB, IZ, XX, XX, MR, MR, MR, MR, IB, IZ, XX, XX, // 30
        XX, XX, XX, XX, XX, XX, XX, XX, XX, XX, XX, XX, XX, XX, XX, XX, // 40
        NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, // 50
        XX, XX, ES, MR, XX, XX, XX, XX, IZ, MZ, IB, MB, NO, NO, NO, NO, // 60
        B1, B1, B1, B1, B1, B1, B1, B1, B1, B1, B1, B1, B1, B1, B1, B1, // 70
        MB, MZ, XX, MB, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, ES, // 80
        IR, NO, NO, NO, NO, NO, NO, NO, NO, NO, XX, NO, NO, NO, NO, NO, // 90
        OF, OF, OF, OF, NO, NO, NO, NO, IB, IZ, NO, NO, NO, NO, NO, NO, // a0
        IB, IB, IB, IB, IB, IB, IB, IB, IV, IV, IV, IV, IV, IV, IV, IV, // b0
        MB, MB, RW, RT, ES, ES, GB, GZ, I3, NO, RW, RT, TR, IB, XX, RT, // c0
        MR, MR, MR, MR, XX, XX, XX, NO, MR, MR, MR, MR, MR, MR, MR, MR, // d0
        LP, LP, LP, LP, IB, IB, IB, IB, CL, J4, XX, J1, NO, NO, NO, NO, // e0
        XX, TR, XX, XX, TR, NO, GB, GZ, NO, NO, NO, NO, NO, NO, GM, GM, // f0
    },
    {
        MR, GR, MR, MR, XX, IR, NO, RT, NO, NO, XX, TR, XX, MR, NO, MB, // 00
        MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, GR, GR, // 10
        IB, IB, IB, IB, XX, XX, XX, XX, MR, MR, MR, MR, MR, MR, MR, MR, // 20
        NO, NO, NO, NO, NO, RT, XX, NO, IR, XX, IR, XX, XX, XX, XX, XX, // 30
        MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, // 40
        MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, // 50
        MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, // 60
        MB, MB, MB, MB, MR, MR, MR, NO, GR, MR, XX, XX, MR, MR, MR, MR, // 70
        B4, B4, B4, B4, B4, B4, B4, B4, B4, B4, B4, B4, B4, B4, B4, B4, // 80
        MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, // 90
        NO, NO, NO, MR, MB, MR, MR, MR, NO, NO, NO, MR, MB, MR, MR, MR, // a0
        MR, MR, MR, MR, MR, MR, MR, MR, MR, TM, MB, MR, MR, MR, MR, MR, // b0
        MR, MR, MB, MR, MB, MB, MB, MR, NO, NO, NO, NO, NO, NO, NO, NO, // c0
        MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, // d0
        MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, // e0
        MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, MR, TM, // f0
    }};

// Where an instruction's parts are, as offsets from its start.
struct parts {
  unsigned prefixes;
  unsigned prefix_count;
  unsigned rex; // Also holds the same bits of a vector encoding.
  enum x86_map map;
  unsigned vector_map;
  unsigned vector_fields; // The byte that holds vvvv and pp.
  unsigned shape;
  unsigned flags;
  unsigned opcode;
  unsigned displacement;
  unsigned immediate;
  unsigned end;
};

static unsigned shape_of_kind(enum instruction_kind kind) {
  return (unsigned)kind << KIND_SHIFT;
}

static unsigned operand_size(const struct parts *parts) {
  if (parts->rex & REX_W)
    return 8;
  return parts->prefixes & PREFIX_OPERAND ? 2 : 4;
}

static unsigned vector_shape(uint8_t escape, unsigned map, uint8_t opcode) {
  bool is_evex = escape == 0x62;
  if (escape == 0x8f) {
    static const uint16_t xop_shapes[] = {MB, MR, MODRM | 4};
    return map - 8 < COUNT_OF(xop_shapes) ? xop_shapes[map - 8] : XX;
  }
  if (map == MAP_0F && opcode == 0x77)
    return is_evex ? XX : NO;
  if (map == MAP_0F3A || (map == MAP_0F && (opcode & 0xfc) == 0x70))
    return MB;
  if (map == MAP_0F)
    return opcode == 0xc2 || (opcode >= 0xc4 && opcode <= 0xc6) ? MB : MR;
  return map == MAP_0F38 || (is_evex && (map == 5 || map == 6)) ? MR : XX;
}

static unsigned parse_vector_prefix(const uint8_t *code, struct parts *parts) {
  const uint8_t *prefix = code + parts->opcode;
  if (prefix[0] == 0x8f && (prefix[1] & 0x1f) < 8)
    return prefix[1] & 0x38 ? XX : MR; // pop
  if (parts->rex || parts->prefixes & (PREFIX_OPERAND | PREFIX_REP | PREFIX_REPNE | PREFIX_LOCK))
    return XX;
  unsigned inverted_rxb = ~(unsigned)prefix[1] >> 5;
  parts->map = MAP_VECTOR;
  if (prefix[0] == 0xc5) {
    parts->rex = inverted_rxb & REX_R;
    parts->vector_map = MAP_0F;
    parts->vector_fields = prefix[1];
    parts->opcode += 2;
  } else {
    bool is_evex = prefix[0] == 0x62;
    // APX's fifth bit of the index. That of the base is taken for part of the map.
    if (is_evex && !(prefix[2] & 4))
      return XX;
    parts->rex = (inverted_rxb & (REX_R | REX_X | REX_B)) | (prefix[2] & 0x80 ? REX_W : 0);
    parts->vector_map = prefix[1] & (is_evex ? 0x0f : 0x1f);
    parts->vector_fields = prefix[2];
    parts->opcode += is_evex ? 4 : 3;
  }
  return vector_shape(prefix[0], parts->vector_map, code[parts->opcode]);
}

// A far call is left where it is, since nothing is known of what it calls.
static unsigned group_five_shape(uint8_t modrm) {
  switch (modrm >> 3 & 7) {
  case 2:
    return MR | shape_of_kind(KIND_INDIRECT_CALL);
  case 4:
    return MR | shape_of_kind(KIND_INDIRECT_JUMP);
  case 5:
    return modrm >= 0xc0 ? XX : MR | RT;
  case 3:
  case 7:
    return XX;
  default:
    return MR;
  }
}

static bool could_pad(const struct parts *parts) {
  return !(parts->prefixes & ~(unsigned)(PREFIX_OPERAND | PREFIX_IGNORED));
}

static unsigned irregular_one_byte_shape(const uint8_t *code, const struct parts *parts) {
  if (code[parts->opcode] == 0x90)
    return could_pad(parts) && !(parts->rex & REX_B) ? shape_of_kind(KIND_NOP) : NO;
  uint8_t modrm = code[parts->opcode + 1];
  unsigned extension = modrm >> 3 & 7;
  switch (code[parts->opcode]) {
  case 0xc6:
    return !extension || modrm == 0xf8 ? MB : XX;
  case 0xc7:
    if (modrm == 0xf8) // xbegin
      return MODRM | B4 | ONE_WAY;
    return extension ? XX : MZ;
  case 0xf6:
    return extension < 2 ? MB : MR;
  case 0xf7:
    return extension < 2 ? MZ : MR;
  case 0xfe:
    return extension < 2 ? MR : XX;
  default:
    return group_five_shape(modrm);
  }
}

static unsigned irregular_two_byte_shape(const uint8_t *code, struct parts *parts) {
  uint8_t modrm = code[parts->opcode + 1];
  switch (code[parts->opcode]) {
  case 0x01:
    return modrm == 0xec && parts->prefixes & PREFIX_REP ? MR | RT : MR; // uiret
  case 0x05:
    parts->flags = IS_SYSTEM_CALL;
    return NO;
  case 0x1e:
    if (modrm == 0xfa && parts->prefixes & PREFIX_REP)
      parts->flags = IS_LANDING_MARKER;
    return MR;
  case 0x1f:
    // Assemblers pad with extension zero, and never relative to the program counter.
    if (could_pad(parts) && !(modrm & 0x38) && modrm != 0x05)
      return MR | shape_of_kind(KIND_NOP);
    return MR;
  case 0x38:
    parts->map = MAP_0F38;
    parts->opcode++;
    return MR;
  case 0x3a:
    parts->map = MAP_0F3A;
    parts->opcode++;
    return MB;
  default: // extrq and insertq share their opcode with vmread.
    return parts->prefixes & (PREFIX_OPERAND | PREFIX_REPNE) ? MODRM | 2 : MR;
  }
}

static inline unsigned parse_prefixes(const uint8_t *code, struct parts *parts) {
  unsigned at = 0;
  for (; at < LONGEST_INSTRUCTION; at++) {
    unsigned prefix = prefix_bits[code[at]];
    if (prefix) {
      if (prefix & (PREFIX_REP | PREFIX_REPNE))
        parts->prefixes &= ~(unsigned)(PREFIX_REP | PREFIX_REPNE);
      parts->prefixes |= prefix;
      parts->rex = 0; // REX counts only right before the opcode.
    } else if ((code[at] & 0xf0) == 0x40) {
      parts->rex = code[at];
    } else {
      break;
    }
  }
  return at;
}

static inline unsigned immediate_size(const struct parts *parts) {
  unsigned size = parts->shape & IMMEDIATE_MASK;
  if (size < IMMEDIATE_WORD)
    return size;
  if (size == IMMEDIATE_OFFSET)
    return parts->prefixes & PREFIX_ADDRESS ? 4 : 8;
  return size == IMMEDIATE_FULL || operand_size(parts) == 2 ? operand_size(parts) : 4;
}

// Reads nothing beyond the end of a valid instruction.
static inline __attribute__((always_inline)) struct parts parse(const uint8_t *code) {
  struct parts parts = {0};
  parts.opcode = parts.prefix_count = parse_prefixes(code, &parts);
  if (code[parts.opcode] == 0x0f) {
    parts.map = MAP_0F;
    parts.shape = shapes[MAP_0F][code[++parts.opcode]];
    if (parts.shape & IRREGULAR)
      parts.shape = irregular_two_byte_shape(code, &parts);
  } else {
    parts.shape = shapes[MAP_ONE_BYTE][code[parts.opcode]];
    if (parts.shape & IRREGULAR)
      parts.shape = parts.shape & ESCAPE ? parse_vector_prefix(code, &parts)
                                         : irregular_one_byte_shape(code, &parts);
  }

  // Arithmetic rather than branches: addressing modes follow no pattern that a processor learns.
  unsigned has_modrm = !!(parts.shape & MODRM);
  unsigned modrm = code[parts.opcode + has_modrm] & -has_modrm;
  unsigned mode = modrm >> 6;
  unsigned has_sib = (mode != 3) & ((modrm & 7) == 4);
  unsigned base = code[parts.opcode + has_modrm + has_sib] & 7;
  unsigned is_long = (mode == 2) | (!mode & (modrm != 0) & (base == 5));
  parts.displacement = parts.opcode + 1 + has_modrm + has_sib;
  parts.immediate = parts.displacement + (mode == 1) + 4 * is_long;
  parts.end = parts.immediate + immediate_size(&parts);
  return parts;
}

static bool is_stack_check(const uint8_t *code, const struct parts *parts) {
  const uint8_t *opcode = code + parts->opcode;
  bool is_absolute = (opcode[1] & 0xc7) == 0x04 && opcode[2] == 0x25;
  return parts->map == MAP_ONE_BYTE && (opcode[0] == 0x39 || opcode[0] == 0x3b) && is_absolute &&
         load_le(code + parts->displacement, 4) == SPLIT_STACK_LIMIT;
}

// Intel and AMD disagree on what a 16-bit branch does, and even on its length.
static bool is_short_transfer(const struct parts *parts, unsigned kind) {
  return operand_size(parts) == 2 && kind >= KIND_CALL && kind <= KIND_RETURN;
}

// `code` has LOOKAHEAD bytes, of which `size` are real. False for an invalid instruction.
static bool decode(const uint8_t *code, size_t size, struct instruction *instruction) {
  struct parts parts = parse(code);
  unsigned kind = parts.shape >> KIND_SHIFT & KIND_MASK;
  if (kind == KIND_INVALID || parts.end > min_u64(size, LONGEST_INSTRUCTION))
    return false;
  if (parts.prefixes) {
    if (is_short_transfer(&parts, kind) || (parts.prefixes & PREFIX_LOCK && kind != KIND_PLAIN))
      return false;
    if (parts.prefixes & PREFIX_FS && is_stack_check(code, &parts))
      parts.flags = IS_STACK_CHECK;
  }
  instruction->size = (uint8_t)parts.end;
  instruction->kind = (uint8_t)kind;
  instruction->flags = (uint8_t)(parts.flags | (parts.shape & ONE_WAY ? IS_ONE_WAY : 0));

  uint64_t next = instruction->address + parts.end;
  unsigned width = parts.end - parts.immediate;
  if (parts.shape & RELATIVE) {
    instruction->displacement = (uint8_t)parts.immediate;
    instruction->target =
        next + (uint64_t)sign_extend(load_le(code + parts.immediate, 4), 8 * width);
    return true;
  }
  instruction->immediate = (uint8_t)(width >= 4 ? parts.immediate : 0);
  if (parts.immediate - parts.displacement != 4)
    return true;
  instruction->displacement = (uint8_t)parts.displacement;
  if ((code[parts.opcode + 1] & 0xc7) != 0x05)
    return true;
  bool is_lea = parts.map == MAP_ONE_BYTE && code[parts.opcode] == 0x8d;
  instruction->use = is_lea && parts.rex & REX_W ? USE_ADDRESS : USE_MEMORY;
  instruction->target = next + (uint64_t)sign_extend(load_le(code + parts.displacement, 4), 32);
  return !(parts.prefixes & PREFIX_ADDRESS);
}

__attribute__((noinline)) void x86_decode_slowly(struct bytes code, uint64_t address,
                                                 struct instruction *instruction) {
  uint8_t padded[LOOKAHEAD];
  if (code.size < LOOKAHEAD) {
    memset(padded, 0, sizeof(padded));
    memcpy(padded, code.data, code.size);
    code.data = padded;
  }
  *instruction = (struct instruction){.address = address};
  if (!decode(code.data, code.size, instruction))
    *instruction = (struct instruction){.address = address, .size = 1, .kind = KIND_INVALID};
}

// The length of a ModRM byte with its SIB byte and displacement, and whether that may have 32 bits.
enum {
  OPERAND_LENGTH = 7,
  LONG = 8,
};
#define EIGHT_TIMES(...)                                                                           \
  __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__,       \
      __VA_ARGS__
static const uint8_t operand_shapes[256] = {
    EIGHT_TIMES(1, 1, 1, 1, 2, 5 | LONG, 1, 1),
    EIGHT_TIMES(2, 2, 2, 2, 3, 2, 2, 2),
    EIGHT_TIMES(5 | LONG, 5 | LONG, 5 | LONG, 5 | LONG, 6 | LONG, 5 | LONG, 5 | LONG, 5 | LONG),
    EIGHT_TIMES(1, 1, 1, 1, 1, 1, 1, 1),
};

// Nine instructions in ten have no prefix but REX and a regular shape. All that matters of them
// lies in their first eight bytes, and most have no field that could hold an address.
// Measured as in skim.c, this shortcut saves 2% of the time to instrument, and 1% to optimize.
void x86_decode(struct bytes code, uint64_t address, struct instruction *instruction) {
  uint64_t word =
      code.size < sizeof word ? load_le(code.data, code.size) : load_le(code.data, sizeof word);
  unsigned opcode = (word & 0xf0) == 0x40;
  word >>= 8 * opcode;
  unsigned map = (word & 0xff) == 0x0f;
  word >>= 8 * map;
  opcode += map;
  unsigned shape = shapes[map][word & 0xff];
  unsigned operand = operand_shapes[word >> 8 & 0xff] & -(shape / MODRM & 1);
  unsigned width = shape & IMMEDIATE_MASK;
  unsigned immediate = opcode + 1 + (operand & OPERAND_LENGTH);
  bool lacks_base = (word & 0x07c700) == 0x050400;
  bool is_short = immediate + width > code.size;
  *instruction = (struct instruction){.address = address};
  if (!((shape & ~(unsigned)(MODRM | I3)) | (operand & LONG) | lacks_base | is_short)) {
    instruction->size = (uint8_t)(immediate + width);
    return;
  }
  instruction->kind = shape >> KIND_SHIFT & KIND_MASK;
  if ((shape & (RELATIVE | ONE_WAY)) == RELATIVE && !is_short) {
    int64_t distance = width == 1 ? (int8_t)(word >> 8) : (int32_t)(word >> 8);
    instruction->size = (uint8_t)(immediate + width);
    instruction->displacement = (uint8_t)immediate;
    instruction->target = address + immediate + width + (uint64_t)distance;
    return;
  }
  bool is_regular =
      !(shape & (IRREGULAR | ONE_WAY)) || (shape & REGULAR_AT_ZERO && !(word & 0x3800));
  bool is_wide = (code.data[0] & 0xf8) == (0x40 | REX_W);
  is_regular &= instruction->kind != KIND_INVALID && !lacks_base && width != IMMEDIATE_OFFSET;
  width = width == IMMEDIATE_FULL && is_wide ? 8 : (unsigned)min_u64(width, 4);
  if (!is_regular || immediate + width > code.size) {
    x86_decode_slowly(code, address, instruction);
    return;
  }
  instruction->size = (uint8_t)(immediate + width);
  instruction->immediate = (uint8_t)(width >= 4 ? immediate : 0);
  instruction->displacement = (uint8_t)(operand & LONG ? immediate - 4 : 0);
  if (operand & LONG && (word & 0xc700) == 0x0500) {
    instruction->use = is_wide && !map && (word & 0xff) == 0x8d ? USE_ADDRESS : USE_MEMORY;
    instruction->target = address + immediate + width + (uint64_t)(int32_t)(word >> 16);
  }
}

static uint8_t register_number(unsigned field, unsigned extension) {
  return (uint8_t)((field & 7) | (extension ? 8 : 0));
}

static int64_t load_signed(const uint8_t *code, unsigned start, unsigned end) {
  return start == end ? 0 : sign_extend(load_le(code + start, end - start), 8 * (end - start));
}

static void read_operands(const uint8_t *code, const struct parts *parts, struct x86_form *form) {
  uint8_t modrm = code[parts->opcode + 1];
  form->reg = register_number(modrm >> 3, parts->rex & REX_R);
  form->base = register_number(modrm, parts->rex & REX_B);
  form->is_memory = modrm < 0xc0;
  form->displacement = (int32_t)load_signed(code, parts->displacement, parts->immediate);
  form->has_short_displacement = modrm >> 6 == 1;
  if ((modrm & 0xc7) == 0x05)
    form->base = X86_RIP;
  if (!form->is_memory || (modrm & 7) != 4)
    return;
  uint8_t sib = code[parts->opcode + 2];
  uint8_t index = register_number(sib >> 3, parts->rex & REX_X);
  bool has_base = modrm >= 0x40 || (sib & 7) != 5;
  form->base = has_base ? register_number(sib, parts->rex & REX_B) : X86_NO_REGISTER;
  if (index != RSP) {
    form->index = index;
    form->scale = (uint8_t)(1 << (sib >> 6));
  }
}

static uint8_t selector_of(const struct parts *parts) {
  static const uint8_t implied[] = {0, 0x66, 0xf3, 0xf2};
  if (parts->map == MAP_VECTOR)
    return implied[parts->vector_fields & 3];
  if (parts->prefixes & (PREFIX_REP | PREFIX_REPNE))
    return parts->prefixes & PREFIX_REP ? 0xf3 : 0xf2;
  return parts->prefixes & PREFIX_OPERAND ? 0x66 : 0;
}

static bool names_register(enum x86_map map, uint8_t opcode) {
  if (map == MAP_0F)
    return (opcode & 0xf8) == 0xc8;
  return map == MAP_ONE_BYTE &&
         ((opcode & 0xf0) == 0x50 || (opcode & 0xf8) == 0x90 || (opcode & 0xf0) == 0xb0);
}

void x86_form_of(const uint8_t *code, const struct instruction *instruction,
                 struct x86_form *form) {
  uint8_t padded[LOOKAHEAD];
  if (instruction->kind == KIND_INVALID) {
    memset(padded, 0, sizeof padded);
    code = memcpy(padded, code, instruction->size);
  }
  struct parts parts = parse(code);
  bool is_vector = parts.map == MAP_VECTOR;
  const uint8_t *escape = code + parts.prefix_count;
  bool is_evex = is_vector && escape[0] == 0x62;
  *form = (struct x86_form){
      .map = parts.map,
      .opcode = code[parts.opcode],
      .operand_size = (uint8_t)operand_size(&parts),
      .has_rex = parts.rex && !is_vector,
      .has_modrm = parts.shape & MODRM,
      .odd_addressing = parts.prefixes & (PREFIX_FS | PREFIX_GS | PREFIX_ADDRESS),
      .reg = X86_NO_REGISTER,
      .base = X86_NO_REGISTER,
      .index = X86_NO_REGISTER,
      .scale = 1,
      .immediate = load_signed(code, parts.immediate, parts.end),
      .selector = selector_of(&parts),
      .vector_map = (uint8_t)parts.vector_map,
      .third_register = is_vector ? ~parts.vector_fields >> 3 & 15 : X86_NO_REGISTER,
      .vector_size = (uint8_t)(16 << (is_evex ? min_u64(escape[3] >> 5 & 3, 2)
                                              : is_vector && parts.vector_fields & 4)),
      .is_evex = is_evex,
      .is_reg_high = is_evex && !(escape[1] & EVEX_REG_IS_LOW),
  };
  form->prefix_count = (uint8_t)(parts.prefix_count - form->has_rex);
  if (form->has_modrm)
    read_operands(code, &parts, form);
  else if (names_register(form->map, form->opcode))
    form->base = register_number(form->opcode, parts.rex & REX_B);
}
