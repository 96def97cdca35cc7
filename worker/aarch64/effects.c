// What instructions do to the general registers and the flags, by the encoding groups of the
// architecture manual. Writing the lower half of a register clears the upper, so most writes kill.
#include "worker/aarch64/decode.h"

#define FLAGS REGISTER_BIT(FLAGS_REGISTER)
#define STACK REGISTER_BIT(A64_SP)
#define LINK REGISTER_BIT(A64_LR)
#define SYSTEM_CALL_INPUTS 0x1ffU       // x0 to x8
#define SLICE_INDICES 0xf000U           // w12 to w15
#define BARRIER 0xd503301fU             // clrex, dsb, dmb, isb and their kin
#define READ_FLAGS 0xd53b4200U          // mrs xT, nzcv
#define READ_THREAD_POINTER 0xd53bd040U // mrs xT, tpidr_el0

static const struct effects unknown = {ALL_REGISTERS, ALL_REGISTERS, 0};

// Number 31 is the zero register here...
static register_set general(unsigned number) {
  return REGISTER_BIT(number) & ~STACK;
}

// ...and may be the stack pointer here.
static register_set or_stack(unsigned number) {
  return REGISTER_BIT(number);
}

static struct effects computes(register_set outputs, register_set inputs) {
  return (struct effects){inputs, outputs, outputs & ~STACK};
}

static struct effects may_change(register_set outputs, register_set inputs) {
  return (struct effects){inputs | outputs, outputs, 0};
}

// Where an instruction can set the flags, that also decides what destination 31 is.
static register_set result(uint32_t word, bool sets_flags) {
  return sets_flags ? general(a64_rd(word)) | FLAGS : or_stack(a64_rd(word));
}

static struct effects immediate_effects(uint32_t word) {
  register_set rd = general(a64_rd(word));
  register_set rn = general(a64_rn(word));
  unsigned operation = a64_field(word, 30, 29);
  switch (a64_field(word, 25, 23)) {
  case 0 ... 1: // adr, adrp
    return computes(rd, 0);
  case 2 ... 3: // add, sub
    return computes(result(word, a64_bit(word, 29)), or_stack(a64_rn(word)));
  case 4: // and, orr, eor, ands
    return computes(result(word, operation == 3), rn);
  case 5: // movn, movz, movk
    return computes(rd, operation == 3 ? rd : 0);
  case 6: // sbfm, bfm, ubfm
    return computes(rd, operation == 1 ? rd | rn : rn);
  default: // extr
    return operation ? unknown : computes(rd, rn | general(a64_rm(word)));
  }
}

static bool is_division_or_shift(uint32_t word) {
  return !a64_bit(word, 29) && (a64_field(word, 15, 11) == 1 || a64_field(word, 15, 12) == 2);
}

static struct effects register_effects(uint32_t word) {
  register_set rd = general(a64_rd(word));
  register_set rn = general(a64_rn(word));
  register_set sources = rn | general(a64_rm(word));
  register_set flags = a64_bit(word, 29) ? FLAGS : 0;
  if (!a64_bit(word, 28)) {
    if (!a64_bit(word, 24)) // and, orr, eor, ands
      return computes(rd | (a64_bit(word, 30) ? flags : 0), sources);
    if (a64_bit(word, 21)) // add and sub, extending
      return computes(result(word, flags), sources | or_stack(a64_rn(word)));
    return computes(rd | flags, sources);
  }
  switch (a64_field(word, 24, 21)) {
  case 0: // adc, sbc
    return a64_field(word, 15, 10) ? unknown : computes(rd | flags, sources | FLAGS);
  case 2: // ccmp, ccmn
    return computes(FLAGS, (a64_bit(word, 11) ? rn : sources) | FLAGS);
  case 4: // csel and its kin
    return computes(rd, sources | FLAGS);
  case 6:
    if (a64_bit(word, 30)) // One source, or else pointer authentication.
      return a64_rm(word) ? unknown : computes(rd, rn);
    if (is_division_or_shift(word))
      return computes(rd, sources);
    // Of the others with two sources, those that handle tags may name the stack pointer.
    return computes(or_stack(a64_rd(word)) | flags, sources | STACK);
  case 8 ... 15: // madd and its kin
    return computes(rd, sources | general(a64_field(word, 14, 10)));
  default:
    return unknown;
  }
}

static struct effects transfers(uint32_t word, bool is_load, register_set data, bool writes_back) {
  register_set base = or_stack(a64_rn(word));
  if (a64_bit(word, 26)) // The data is in vector registers.
    data = 0;
  return computes((is_load ? data : 0) | (writes_back ? base : 0), base | (is_load ? 0 : data));
}

static struct effects single_transfer_effects(uint32_t word) {
  register_set rt = general(a64_rd(word));
  bool is_load = a64_field(word, 23, 22);
  bool is_prefetch = a64_field(word, 31, 30) == 3 && a64_bit(word, 23);
  if (a64_bit(word, 24) || !a64_bit(word, 21))
    return transfers(word, is_load && !is_prefetch, rt, !a64_bit(word, 24) && a64_bit(word, 10));
  if (a64_field(word, 11, 10) == 2) {
    struct effects effects = transfers(word, is_load && !is_prefetch, rt, false);
    effects.reads |= general(a64_rm(word));
    return effects;
  }
  unsigned operation = a64_field(word, 15, 12);
  bool is_atomic = !a64_field(word, 11, 10) && (operation <= 8 || operation == 12);
  if (!is_atomic || a64_bit(word, 26))
    return unknown;
  return computes(rt, or_stack(a64_rn(word)) | general(a64_rm(word)));
}

// Exclusive, ordered and compare-and-swap accesses.
static struct effects synchronizing_effects(uint32_t word) {
  register_set data = general(a64_rd(word));
  register_set status = general(a64_rm(word));
  register_set base = or_stack(a64_rn(word));
  bool is_ordered = a64_bit(word, 23);
  bool is_pair = a64_bit(word, 21);
  if (a64_bit(word, 24))
    return unknown;
  if (is_pair && is_ordered) // cas
    return may_change(status, base | data);
  if (is_pair && !a64_bit(word, 31)) // casp
    return may_change(status | status << 1, base | data | data << 1);
  data |= is_pair ? general(a64_field(word, 14, 10)) : 0;
  return a64_bit(word, 22) ? computes(data, base) : computes(is_ordered ? 0 : status, base | data);
}

static struct effects memory_effects(uint32_t word) {
  register_set rt = general(a64_rd(word));
  register_set base = or_stack(a64_rn(word));
  bool is_vector = a64_bit(word, 26);
  switch (a64_field(word, 29, 28)) {
  case 0:
    if (!is_vector)
      return synchronizing_effects(word);
    return a64_bit(word, 23) ? computes(base, base | general(a64_rm(word))) : computes(0, base);
  case 1: // A literal, or else tags, block copies and more.
    if (a64_bit(word, 24))
      return unknown;
    return computes(is_vector || a64_field(word, 31, 30) == 3 ? 0 : rt, 0);
  case 2:
    return transfers(word, a64_bit(word, 22), rt | general(a64_field(word, 14, 10)),
                     a64_bit(word, 23));
  default:
    return single_transfer_effects(word);
  }
}

static struct effects scalar_float_effects(uint32_t word) {
  if (!a64_bit(word, 21) || !a64_field(word, 15, 10)) { // Conversions and moves.
    unsigned operation = a64_field(word, 18, 16);
    if (operation == 2 || operation == 3 || operation == 7)
      return computes(0, general(a64_rn(word)));
    // Later forms keep their integer in a vector register, and one sets the flags.
    bool is_move = operation == 6 && a64_field(word, 20, 19) < 2;
    return (struct effects){0, general(a64_rd(word)) | (is_move ? 0 : FLAGS),
                            is_move ? general(a64_rd(word)) : 0};
  }
  if (a64_bit(word, 10)) // fcsel, fccmp
    return computes(a64_bit(word, 11) ? 0 : FLAGS, FLAGS);
  return computes(a64_field(word, 13, 10) == 8 ? FLAGS : 0, 0); // fcmp
}

static struct effects vector_effects(uint32_t word) {
  if ((word & 0x5f000000) == 0x1e000000)
    return scalar_float_effects(word);
  if ((word & 0xbfe08c00) != 0x0e000c00)
    return computes(0, 0);
  return a64_bit(word, 13) ? computes(general(a64_rd(word)), 0)  // smov, umov
                           : computes(0, general(a64_rn(word))); // dup, ins
}

static struct effects system_effects(uint32_t word) {
  register_set rt = general(a64_rd(word));
  if (a64_bit(word, 22))
    return unknown;
  if ((word & 0xfffff01f) == A64_NOP) { // Hints, which include pointer authentication.
    unsigned hint = a64_field(word, 11, 5);
    if (hint == 7 || (hint >= 24 && hint < 32))
      return may_change(LINK, STACK);
    if (hint < 7 || (hint >= 16 && hint < 39))
      return computes(0, 0);
    return may_change(REGISTER_BIT(A64_IP0) | REGISTER_BIT(A64_IP1), 0);
  }
  if ((word & 0xfffff01f) == BARRIER)
    return computes(0, 0);
  if ((word & ~0x1fU) == READ_THREAD_POINTER)
    return computes(rt, 0);
  if ((word & ~0x1fU) == READ_FLAGS)
    return computes(rt, FLAGS);
  // The flags are a system register too.
  if (a64_bit(word, 21) && a64_bit(word, 20)) // mrs
    return (struct effects){FLAGS, rt | FLAGS, rt};
  return may_change(FLAGS | (a64_bit(word, 21) ? rt : 0), rt);
}

static struct effects control_effects(uint32_t word) {
  if ((word & 0x7c000000) == A64_B)
    return computes(a64_bit(word, 31) ? LINK : 0, 0);
  if ((word & 0x7c000000) == 0x34000000) // cbz, tbz
    return computes(0, general(a64_rd(word)));
  if (a64_branches_on_flags(word))
    return computes(0, FLAGS);
  if ((word & 0xfe9f0000) == A64_BR) {
    register_set authenticated = a64_bit(word, 11) ? or_stack(a64_rd(word)) : 0;
    register_set target = (word & 0xfffffbff) == 0xd65f0bff ? LINK : general(a64_rn(word)); // retaa
    return computes(a64_bit(word, 21) ? LINK : 0, target | authenticated);
  }
  if ((word & 0xffe0001f) == 0xd4000001) // svc
    return may_change(REGISTER_BIT(0), SYSTEM_CALL_INPUTS | STACK);
  return (word & 0xff800000) == 0xd5000000 ? system_effects(word) : unknown;
}

struct effects a64_effects(uint32_t word) {
  if (a64_is_load_or_store(word))
    return memory_effects(word);
  switch (a64_field(word, 28, 25)) {
  case 2: // SVE names general registers in the usual fields only.
    return may_change(or_stack(a64_rd(word)) | FLAGS,
                      or_stack(a64_rn(word)) | or_stack(a64_rm(word)) | SLICE_INDICES);
  case 5:
  case 13:
    return register_effects(word);
  case 7:
  case 15:
    return vector_effects(word);
  case 8 ... 9:
    return immediate_effects(word);
  case 10 ... 11:
    return control_effects(word);
  default:
    return unknown;
  }
}

void a64_find_effects(struct disassembler *disassembler, const uint8_t *code,
                      const struct instruction *instruction, struct effects *effects) {
  (void)disassembler;
  *effects = instruction->kind == KIND_INVALID ? unknown : a64_effects(a64_word(code));
}
