// AArch64 instructions as the steps of worker/ir/steps.h.
#include "worker/aarch64/target.h"

#define FLAGS REGISTER_BIT(FLAGS_REGISTER)

enum {
  WORD = 8,
  VECTOR_SIZE = 16,
};

// Where number 31 is the zero register.
static unsigned general(unsigned number) {
  return number == A64_SP ? STEP_NOTHING : number;
}

static unsigned size_of(uint32_t word) {
  return a64_bit(word, 31) ? WORD : sizeof(uint32_t);
}

static void add_condition(struct steps *steps, unsigned condition) {
  condition &= ~1U; // The lowest bit negates.
  if (condition == CONDITION_EQ)
    add_test(steps, STEP_TEST_EQUAL);
  else if (condition == CONDITION_HS || (condition >= CONDITION_HI && condition < CONDITION_ALWAYS))
    add_test(steps, STEP_TEST_ORDER);
}

// add, sub, adds and subs, in all their forms.
static void add_or_subtract(struct steps *steps, uint32_t word, unsigned left, unsigned right,
                            unsigned shift) {
  bool sets_flags = a64_bit(word, 29);
  bool is_shifting = a64_bit(word, 27) && !a64_bit(word, 21); // That form cannot name sp.
  unsigned result = sets_flags || is_shifting ? general(a64_rd(word)) : a64_rd(word);
  if (!a64_bit(word, 30)) {
    add_step(steps, STEP_SUM, result, left, right, size_of(word))->shift = (uint8_t)shift;
    steps->spoiled |= sets_flags ? FLAGS : 0;
    return;
  }
  right = shift ? STEP_NOTHING : right;
  if (sets_flags)
    add_step(steps, STEP_COMPARE, STEP_NOTHING, left, right, size_of(word));
  if (result != STEP_NOTHING)
    add_step(steps, STEP_DIFFERENCE, result, left, right, size_of(word));
}

// Whether the immediate of a logical instruction is ones down to some bit, and zeros below.
static bool is_rounding_mask(uint32_t word) {
  return a64_bit(word, 22) && a64_field(word, 15, 10) + 1 == a64_field(word, 21, 16);
}

static bool list_immediate(const struct instruction *instruction, uint32_t word,
                           struct steps *steps) {
  unsigned result = a64_rd(word);
  unsigned operation = a64_field(word, 30, 29);
  switch (a64_field(word, 25, 23)) {
  case 0 ... 1: { // adr, adrp
    struct step *step = add_step(steps, a64_is_adrp(word) ? STEP_PAGE : STEP_SUM, general(result),
                                 STEP_NOTHING, STEP_NOTHING, WORD);
    step->is_relative = true;
    step->offset = (int64_t)instruction->target;
    return true;
  }
  case 2: {
    int64_t immediate = (int64_t)a64_immediate_12(word) << (a64_bit(word, 22) ? 12 : 0);
    if (operation)
      add_or_subtract(steps, word, a64_rn(word), add_constant(steps, immediate), 0);
    else
      add_step(steps, STEP_SUM, result, a64_rn(word), STEP_NOTHING, size_of(word))->offset =
          immediate;
    return true;
  }
  case 4: // and
    if (operation || !is_rounding_mask(word))
      return false;
    add_and(steps, result, general(a64_rn(word)),
            add_constant(steps, (int64_t)(UINT64_MAX << (64 - a64_field(word, 21, 16)))), WORD);
    return true;
  case 5: { // movn and movz
    if (operation & 1)
      return false;
    uint64_t number = (uint64_t)a64_field(word, 20, 5) << 16 * a64_field(word, 22, 21);
    add_sum(steps, general(result), STEP_NOTHING, (int64_t)(operation ? number : ~number));
    return true;
  }
  default:
    if ((word & 0xfffffc00) == 0x93407c00) { // sxtw
      add_sum(steps, general(result), general(a64_rn(word)), 0);
      return true;
    }
    if ((word & 0xbfc00000) != 0x93400000 || a64_field(word, 21, 16) <= a64_field(word, 15, 10))
      return false;
    // lsl, sbfiz and ubfiz
    add_product(steps, general(result), general(a64_rn(word)),
                add_constant(steps, (int64_t)((uint64_t)1 << (64 - a64_field(word, 21, 16)))),
                WORD);
    return true;
  }
}

static bool list_register(uint32_t word, struct steps *steps) {
  unsigned result = general(a64_rd(word));
  unsigned left = general(a64_rn(word));
  unsigned right = general(a64_rm(word));
  if ((word & 0x7fe0ffe0) == 0x2a0003e0) { // mov
    add_step(steps, STEP_SUM, result, right, STEP_NOTHING, size_of(word));
  } else if ((word & 0xffc0fc00) == 0x8a000000) { // and, bic
    add_and(steps, result, left, a64_bit(word, 21) ? STEP_NOTHING : right, WORD);
  } else if ((word & 0x1fe00000) == 0x0b200000) { // add and sub, extending
    add_or_subtract(steps, word, a64_rn(word), right, a64_field(word, 12, 10));
  } else if ((word & 0x1fe00000) == 0x0b000000) { // add and sub, shifting left
    add_or_subtract(steps, word, left, right, a64_field(word, 15, 10));
  } else if ((word & 0x3fe00000) == 0x3a400000) { // ccmp, ccmn
    add_condition(steps, a64_field(word, 15, 12));
    right = a64_bit(word, 11) ? add_constant(steps, a64_rm(word)) : right;
    add_step(steps, STEP_COMPARE, STEP_NOTHING, left, right, size_of(word));
  } else if ((word & 0x3fe00000) == 0x1a800000) { // csel and its kin
    add_condition(steps, a64_field(word, 15, 12));
    bool keeps_pointer = !a64_bit(word, 30) && (!a64_bit(word, 10) || a64_bit(word, 31));
    add_step(steps, STEP_CHOICE, result, left, keeps_pointer ? right : STEP_NOTHING, size_of(word));
  } else if ((word & 0xffe0f800) == 0x9ac00800 || (word & 0xffe0fc00) == 0x9b007c00) {
    // div and mul may round to a page.
    add_step(steps, STEP_MASK, result, left, right, WORD)->way =
        a64_bit(word, 24) ? ROUNDS_BY_PRODUCT : ROUNDS_SOMEHOW;
  } else if ((word & 0xffe0f800) == 0x9ac02000) { // So may lsl and lsr by a register.
    add_step(steps, STEP_MASK, result, left, STEP_NOTHING, WORD);
  } else if ((word & 0xff608000) == 0x9b000000 || (word & 0xff608000) == 0x9b200000) { // madd
    add_product(steps, STEP_TEMPORARY, left, right, WORD);
    add_step(steps, STEP_SUM, result, general(a64_field(word, 14, 10)), STEP_TEMPORARY, WORD);
  } else {
    return false;
  }
  return true;
}

// `access` names its data register by the number in the instruction.
static void add_transfer(struct steps *steps, uint32_t word, struct step access) {
  bool is_vector = a64_bit(word, 26);
  if (is_vector)
    access.result = (uint8_t)step_vector(access.result);
  else if (access.result == A64_SP)
    access.result = (uint8_t)(access.kind == STEP_LOAD ? STEP_NOTHING : add_constant(steps, 0));
  if (access.size == VECTOR_SIZE) {
    access.size = WORD;
    steps->items[steps->count++] = access;
    access.result++;
    access.offset += WORD;
  } else if (is_vector && access.kind == STEP_LOAD) {
    steps->spoiled |= REGISTER_BIT(access.result + 1);
  }
  steps->items[steps->count++] = access;
}

static struct step access_of(uint32_t word, bool is_load, unsigned size) {
  return (struct step){.kind = is_load ? STEP_LOAD : STEP_STORE,
                       .result = (uint8_t)a64_rd(word),
                       .base = (uint8_t)a64_rn(word),
                       .index = STEP_NOTHING,
                       .size = (uint8_t)size};
}

static void list_pair(uint32_t word, struct steps *steps) {
  unsigned size = 4U << (a64_bit(word, 26) ? a64_field(word, 31, 30) : a64_bit(word, 31));
  int64_t offset = sign_extend(a64_field(word, 21, 15), 7) * size;
  struct step access = access_of(word, a64_bit(word, 22), size);
  // The first load may overwrite the base.
  add_sum(steps, STEP_TEMPORARY, access.base, 0);
  access.base = STEP_TEMPORARY;
  access.offset = a64_field(word, 24, 23) == 1 ? 0 : offset;
  add_transfer(steps, word, access);
  access.result = (uint8_t)a64_field(word, 14, 10);
  access.offset += size;
  add_transfer(steps, word, access);
  if (a64_bit(word, 23))
    add_sum(steps, a64_rn(word), a64_rn(word), offset);
}

static bool list_single(uint32_t word, struct steps *steps) {
  bool is_vector = a64_bit(word, 26);
  unsigned shift = a64_access_shift(word);
  if (!is_vector && shift == 3 && a64_field(word, 23, 22) == 2) // A prefetch.
    return a64_bit(word, 24);
  bool is_load = is_vector ? a64_bit(word, 22) : a64_field(word, 23, 22);
  struct step access = access_of(word, is_load, 1U << shift);
  int64_t offset = sign_extend(a64_field(word, 20, 12), 9);
  if (a64_bit(word, 24)) {
    access.offset = (int64_t)a64_immediate_12(word) << shift;
  } else if (!a64_bit(word, 21)) {
    access.offset = a64_field(word, 11, 10) == 1 ? 0 : offset;
  } else if (a64_field(word, 11, 10) == 2) {
    access.index = (uint8_t)general(a64_rm(word));
    access.shift = (uint8_t)(a64_bit(word, 12) ? shift : 0);
  } else { // An atomic operation.
    add_step(steps, STEP_STORE, STEP_NOTHING, access.base, STEP_NOTHING, access.size);
    return false;
  }
  add_transfer(steps, word, access);
  if (!a64_bit(word, 24) && !a64_bit(word, 21) && a64_bit(word, 10))
    add_sum(steps, access.base, access.base, offset);
  return true;
}

// ld1 and st1 of up to four, where the base stays as it is.
static bool list_whole_vectors(uint32_t word, struct steps *steps) {
  static const uint8_t counts[16] = {[7] = 1, [10] = 2, [6] = 3, [2] = 4};
  unsigned count = (word & 0xffbf0000) == 0x4c000000 ? counts[a64_field(word, 15, 12)] : 0;
  for (unsigned i = 0; i < count; i++) {
    struct step access = access_of(word, a64_bit(word, 22), VECTOR_SIZE);
    access.result = (uint8_t)(access.result + i);
    access.offset = (int64_t)i * VECTOR_SIZE;
    add_transfer(steps, word, access);
  }
  return count;
}

static bool list_memory(const struct instruction *instruction, uint32_t word, struct steps *steps) {
  switch (a64_field(word, 29, 28)) {
  case 0: // Exclusive or ordered, or of several vectors.
    if (list_whole_vectors(word, steps))
      return true;
    add_step(steps, a64_bit(word, 22) ? STEP_LOAD : STEP_STORE, STEP_NOTHING, a64_rn(word),
             STEP_NOTHING, a64_bit(word, 26) ? VECTOR_SIZE : 1U << a64_field(word, 31, 30));
    return false;
  case 1: {
    if (instruction->use != USE_MEMORY || a64_field(word, 31, 30) == 3)
      return false;
    struct step access = access_of(word, true, a64_bit(word, 30) ? WORD : sizeof(uint32_t));
    access.base = STEP_NOTHING;
    access.is_relative = true;
    access.offset = (int64_t)instruction->target;
    add_transfer(steps, word, access);
    return true;
  }
  case 2:
    list_pair(word, steps);
    return true;
  default:
    return list_single(word, steps);
  }
}

static void move_pair(struct steps *steps, unsigned vector, unsigned low, unsigned high) {
  add_sum(steps, STEP_TEMPORARY, low, 0);
  add_sum(steps, vector + 1, high, 0);
  add_sum(steps, vector, STEP_TEMPORARY, 0);
}

// Those by which compilers put pairs of words together, copy them and take them apart.
static bool list_vector_move(uint32_t word, struct steps *steps) {
  unsigned to = step_vector(a64_rd(word));
  unsigned from = step_vector(a64_rn(word));
  unsigned second = step_vector(a64_rm(word));
  unsigned element = a64_bit(word, 20);
  if ((word & 0xfffffc00) == 0x9e670000) // fmov d, x
    add_sum(steps, to, general(a64_rn(word)), 0);
  else if ((word & 0xfffffc00) == 0x9e660000) // fmov x, d
    add_sum(steps, general(a64_rd(word)), from, 0);
  else if ((word & 0xfffffc00) == 0x1e604000) // fmov d, d
    add_sum(steps, to, from, 0);
  else if ((word & 0xffeffc00) == 0x4e081c00) // ins v.d[], x
    add_sum(steps, to + element, general(a64_rn(word)), 0);
  else if ((word & 0xffeffc00) == 0x4e083c00) // umov x, v.d[]
    add_sum(steps, general(a64_rd(word)), from + element, 0);
  else if ((word & 0xffef8400) == 0x6e080400) // ins v.d[], v.d[]
    add_sum(steps, to + element, from + a64_bit(word, 14), 0);
  else if ((word & 0xeeeffc00) == 0x4e080400 && !a64_bit(word, 24)) // dup v.2d or d, v.d[]
    move_pair(steps, to, from + element, from + element);
  else if ((word & 0xffeffc00) == 0x4e080c00) // dup v.2d, x
    move_pair(steps, to, general(a64_rn(word)), general(a64_rn(word)));
  else if ((word & 0xbfe0fc00) == 0x0ea01c00 && a64_rn(word) == a64_rm(word)) // mov
    move_pair(steps, to, from, from + 1);
  else if ((word & 0xffe0fc00) == 0x6e004000) // ext, by a word
    move_pair(steps, to, from + 1, second);
  else if ((word & 0xffe0bc00) == 0x4ec03800) // zip1 and zip2
    move_pair(steps, to, from + a64_bit(word, 14), second + a64_bit(word, 14));
  else
    return false;
  return true;
}

static bool list_known(const struct instruction *instruction, uint32_t word, struct steps *steps) {
  if (a64_is_load_or_store(word))
    return list_memory(instruction, word, steps);
  if ((word & 0x1c000000) == 0x10000000)
    return list_immediate(instruction, word, steps);
  if ((word & 0x0e000000) == 0x0a000000)
    return list_register(word, steps);
  if (list_vector_move(word, steps))
    return true;
  if (instruction->kind == KIND_INDIRECT_CALL || instruction->kind == KIND_INDIRECT_JUMP)
    add_sum(steps, STEP_TEMPORARY, general(a64_rn(word)), 0);
  else if (a64_branches_on_flags(word))
    add_condition(steps, a64_field(word, 3, 0));
  else if (instruction->flags & IS_SYSTEM_CALL)
    add_test(steps, STEP_SYSTEM_CALL);
  return false;
}

static bool completes_number(const uint8_t *code) {
  return a64_adds_bits(a64_word(code));
}

static bool uses_thread_pointer(const uint8_t *code) {
  return (a64_word(code) & 0xffffffe0) == 0xd53bd040; // mrs xN, tpidr_el0
}

static bool list_movk(const struct input *input, uint64_t address, uint32_t word,
                      struct steps *steps) {
  unsigned result = general(a64_rd(word));
  uint64_t number = 0;
  if (!a64_built_number(input, address, &number))
    return false;
  if (a64_adds_bits(word))
    add_sum(steps, result, STEP_NOTHING, (int64_t)number);
  return true;
}

// Those that an instruction of unknown meaning may write.
static register_set vectors_named(uint32_t word) {
  if (!a64_bit(word, 26) || (word & 0x1c000000) == 0x14000000) // On integers, or a branch.
    return 0;
  return a64_is_load_or_store(word) ? ALL_STEP_VECTORS
                                    : (register_set)3 << step_vector(a64_rd(word));
}

static void list_steps(struct input *input, const uint8_t *code,
                       const struct instruction *instruction, struct steps *steps) {
  uint32_t word = a64_word(code);
  if (a64_is_movk(word) && list_movk(input, instruction->address, word, steps))
    return;
  if (uses_thread_pointer(code))
    add_step(steps, STEP_PAGE, general(a64_rd(word)), STEP_NOTHING, STEP_NOTHING, WORD)->offset =
        THREAD_POINTER;
  else if (!list_known(instruction, word, steps))
    steps->spoiled |= (a64_effects(word).writes & ~REGISTER_BIT(A64_SP)) | vectors_named(word);
}

const struct step_hooks a64_step_hooks = {
    .list = list_steps,
    .uses_thread_pointer = uses_thread_pointer,
    .completes_number = completes_number,
    .arguments = {0, 1, 2, 3, 4, 5},
    .later_arguments = 2,
    .result = 0,
    .results = REGISTER_BIT(0) | REGISTER_BIT(1),
    .result_pointer = 8,
    .stack_pointer = A64_SP,
    .frame_pointer = A64_FP,
    .link_register = A64_LR,
    .system_call_number = 8,
    .table_reach = 256, // gcc reaches a file's objects from one anchor.
    .context_registers = 176,
    .context_pc = 440,
    .system_calls = {{64, "write"}, {68, "pwrite"}, {226, "mprotect"}, {288, "pkey_mprotect"}},
};
