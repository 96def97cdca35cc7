// The meaning of the AArch64 instructions that bfarm writes, and of those that it replaces.

#include "worker/aarch64/decode.h"
#include "worker/verify/calls.h"

enum {
  WORD = 4,
  DOUBLE_WORD = 8,
  STACK_SLOT = 16,
  ZERO_REGISTER = 31,
};

// The bits of an instruction with a target that hold the distance to it.
static uint32_t distance_bits(const struct decoded *decoded) {
  const struct instruction *instruction = &decoded->is;
  if (instruction->use == USE_ADDRESS || instruction->use == USE_PAGE)
    return 0x60ffffe0;
  if (instruction->use == USE_MEMORY)
    return 0x00ffffe0;
  if ((a64_word(decoded->code) & 0x7c000000) == A64_B) // Or bl.
    return 0x03ffffff;
  return ((1U << a64_condition_reach(a64_word(decoded->code))) - 1) << 5;
}

static uint32_t difference(const struct decoded *original, const uint8_t *copy) {
  return (a64_word(original->code) ^ a64_word(copy)) & ~distance_bits(original);
}

static bool same_but_distance(const struct decoded *original, const uint8_t *copy) {
  return !difference(original, copy);
}

static enum branch_relation relate_branches(const struct decoded *original,
                                            const struct decoded *copy) {
  uint32_t opposite = a64_branches_on_flags(a64_word(original->code)) ? 1 : 1 << 24;
  uint32_t changed = difference(original, copy->code);
  if (!changed)
    return BRANCHES_AGREE;
  return changed == opposite ? BRANCHES_OPPOSE : BRANCHES_DIFFER;
}

static uint8_t match_literal_load(const struct decoded *original, const struct decoded *copy,
                                  uint8_t *result) {
  uint32_t literal = a64_word(original->code);
  uint32_t load = a64_word(copy->code);
  // The size and opcode fields of the same load from a register, by the literal form's opcode.
  static const uint8_t general[][2] = {{2, 1}, {3, 1}, {2, 2}, {3, 2}}; // w, x, signed w, prefetch
  static const uint8_t vector[][2] = {{2, 1}, {3, 1}, {0, 3}, {0, 0}};  // s, d, q
  bool is_vector = a64_bit(literal, 26);
  uint32_t opcode = a64_field(literal, 31, 30);
  const uint8_t *fields = is_vector ? vector[opcode] : general[opcode];
  if (!a64_has_unsigned_offset(load) || a64_immediate_12(load) || a64_bit(load, 26) != is_vector ||
      a64_field(load, 31, 30) != fields[0] || a64_field(load, 23, 22) != fields[1] ||
      a64_rd(load) != a64_rd(literal))
    return MEANING_NO_REGISTER;
  if (!is_vector && opcode != 3 && a64_rd(load) != ZERO_REGISTER)
    *result = (uint8_t)a64_rd(load);
  return (uint8_t)a64_rn(load);
}

static bool may_be_moved(const struct decoded *jump, const struct decoded *moved) {
  return a64_is_jump(a64_word(jump->code)) && a64_may_be_in_veneer(a64_word(moved->code));
}

static void lift_branch(const struct decoded *decoded, uint32_t word, struct meaning *meaning) {
  meaning->kind = MEANS_BRANCH;
  meaning->value = decoded->is.target;
  // By their encoding: eq, ne, hs, lo.
  static const enum meaning_condition conditions[] = {WHEN_EQUAL, WHEN_NOT_EQUAL, WHEN_NOT_BELOW,
                                                      WHEN_BELOW};
  if (a64_branches_on_flags(word) && a64_rd(word) < COUNT_OF(conditions))
    meaning->condition = conditions[a64_rd(word)];
}

static void lift_table_load(uint32_t word, struct meaning *meaning) {
  meaning->size = (uint8_t)(1U << a64_field(word, 31, 30));
  meaning->is_signed = a64_bit(word, 23);
  meaning->result_size = meaning->is_signed && a64_bit(word, 22) ? WORD : DOUBLE_WORD;
  meaning->index_size = a64_bit(word, 13) ? DOUBLE_WORD : WORD;
  meaning->is_index_signed = a64_bit(word, 15);
  bool is_scaled = a64_bit(word, 12) || meaning->size == 1;
  bool is_prefetch = meaning->size == DOUBLE_WORD && meaning->is_signed;
  if (a64_field(word, 23, 22) && is_scaled && !is_prefetch)
    meaning->kind = MEANS_TABLE_LOAD;
}

static void lift_memory_access(uint32_t word, struct meaning *meaning) {
  uint8_t data = (uint8_t)a64_rd(word);
  bool loads = a64_bit(word, 22);
  bool is_single = (word & ~0x1fU) == 0xf81f0fe0 || (word & ~0x1fU) == 0xf84107e0;
  bool is_pair = (word & ~0x7c1fU) == 0xa9bf03e0 || (word & ~0x7c1fU) == 0xa8c103e0;
  bool is_exclusive = (word & 0xfffffc00) == 0xc85f7c00 || (word & 0xffe0fc00) == 0xc8007c00;
  if (is_single || is_pair) { // To [sp, #-16]!, or from [sp], #16.
    meaning->kind = loads ? MEANS_POP : MEANS_PUSH;
    meaning->first = data;
    meaning->second = is_pair ? (uint8_t)a64_field(word, 14, 10) : MEANING_NO_REGISTER;
    meaning->value = STACK_SLOT;
  } else if (is_exclusive || (word & 0xff800000) == 0xf9000000) { // ldxr, stxr, ldr, str
    meaning->kind = loads ? MEANS_LOAD : MEANS_STORE;
    meaning->value = is_exclusive ? 0 : (uint64_t)a64_immediate_12(word) * DOUBLE_WORD;
    if (!loads)
      meaning->result = is_exclusive ? meaning->second : MEANING_NO_REGISTER;
    meaning->second = data;
  } else if ((word & 0x3f200c00) == 0x38200800) {
    lift_table_load(word, meaning);
  }
}

static void lift_arithmetic(uint32_t word, struct meaning *meaning) {
  bool compares_immediate = (word & 0x7fc0001f) == 0x7100001f;
  if (a64_is_add_immediate(word)) {
    meaning->kind = MEANS_ADDRESS;
    meaning->value = a64_immediate_12(word);
  } else if ((word & 0xbfe00000) == 0x92800000) { // movn or movz, unshifted
    uint64_t immediate = a64_field(word, 20, 5);
    meaning->kind = MEANS_NUMBER;
    meaning->first = MEANING_NO_REGISTER;
    meaning->value = a64_bit(word, 30) ? immediate : ~immediate;
  } else if (compares_immediate || (word & 0x7fe0fc1f) == 0x6b00001f) {
    meaning->kind = MEANS_COMPARE;
    meaning->size = a64_bit(word, 31) ? DOUBLE_WORD : WORD;
    meaning->value = compares_immediate ? a64_immediate_12(word) : 0;
    meaning->second = compares_immediate ? MEANING_NO_REGISTER : meaning->second;
  } else if ((word & 0xffc00000) == 0x8b000000) { // add, of a shifted or extended register
    bool is_extended = a64_bit(word, 21);
    meaning->kind = MEANS_SUM;
    meaning->size = (uint8_t)(is_extended ? 1U << a64_field(word, 14, 13) : DOUBLE_WORD);
    meaning->is_signed = is_extended && a64_bit(word, 15);
    meaning->value = a64_field(word, is_extended ? 12 : 15, 10);
  }
}

static void lift(const struct decoded *decoded, struct meaning *meaning) {
  uint32_t word = a64_word(decoded->code);
  if (decoded->is.kind == KIND_BRANCH) {
    lift_branch(decoded, word, meaning);
  } else if ((word & ~0xc0U) == (A64_BTI_JC & ~0xc0U)) {
    meaning->kind = MEANS_NOTHING;
  } else if (decoded->is.use == USE_ADDRESS || decoded->is.use == USE_PAGE) {
    meaning->kind = MEANS_ADDRESS;
    meaning->result = (uint8_t)a64_rd(word);
    meaning->value = decoded->is.target;
  } else {
    meaning->result = (uint8_t)a64_rd(word);
    meaning->first = (uint8_t)a64_rn(word);
    meaning->second = (uint8_t)a64_rm(word);
    uint32_t without_register = word & ~a64_registers(0, ZERO_REGISTER, 0);
    if (without_register == A64_BR || without_register == A64_BLR)
      meaning->kind = without_register == A64_BR ? MEANS_JUMP : MEANS_CALL;
    else if (a64_is_load_or_store(word))
      lift_memory_access(word, meaning);
    else
      lift_arithmetic(word, meaning);
  }
}

const struct verify_target aarch64_verify_target = {
    .machine = EM_AARCH64,
    .stack_register = A64_SP,
    .linkage_scratch = REGISTER_BIT(A64_IP0) | REGISTER_BIT(A64_IP1),
    .link_register = REGISTER_BIT(A64_LR),
    .decode = a64_decode,
    .effects = a64_find_effects,
    .lift = lift,
    .same_but_distance = same_but_distance,
    .relate_branches = relate_branches,
    .match_literal_load = match_literal_load,
    .may_be_moved = may_be_moved,
    .calls = &aarch64_call_matchers,
};
