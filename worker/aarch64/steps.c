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
    add_step(steps, STEP_MASK, result, general(a64_rn(word)), STEP_NOTHING, WORD);
    return true;
  case 5: // movz
    if (operation != 2)
      return false;
    add_sum(steps, general(result), STEP_NOTHING,
            (int64_t)((uint64_t)a64_field(word, 20, 5) << 16 * a64_field(word, 22, 21)));
    return true;
  default:
    if ((word & 0xfffffc00) != 0x93407c00) // sxtw
      return false;
    add_sum(steps, general(result), general(a64_rn(word)), 0);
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
    add_step(steps, STEP_MASK, result, left, a64_bit(word, 21) ? STEP_NOTHING : right, WORD);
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
    bool is_plain = !a64_bit(word, 30) && !a64_bit(word, 10);
    add_step(steps, STEP_CHOICE, result, left, is_plain ? right : STEP_NOTHING, size_of(word));
  } else if ((word & 0xffe0f800) == 0x9ac00800 || (word & 0xffe0fc00) == 0x9b007c00) {
    add_step(steps, STEP_MASK, result, left, right, WORD); // div and mul may round to a page.
  } else if ((word & 0xff608000) == 0x9b000000 || (word & 0xff608000) == 0x9b200000) { // madd
    add_step(steps, STEP_MASK, STEP_TEMPORARY, STEP_NOTHING, STEP_NOTHING, WORD);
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

static bool list_memory(const struct instruction *instruction, uint32_t word, struct steps *steps) {
  switch (a64_field(word, 29, 28)) {
  case 0: // Exclusive or ordered, or of several vectors.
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

static bool list_known(const struct instruction *instruction, uint32_t word, struct steps *steps) {
  if (a64_is_load_or_store(word))
    return list_memory(instruction, word, steps);
  if ((word & 0x1c000000) == 0x10000000)
    return list_immediate(instruction, word, steps);
  if ((word & 0x0e000000) == 0x0a000000)
    return list_register(word, steps);
  if ((word & 0xfffffc00) == 0x9e670000 || (word & 0xffeffc00) == 0x4e081c00) { // fmov, ins
    bool is_high = !a64_bit(word, 31) && a64_bit(word, 20);
    add_sum(steps, step_vector(a64_rd(word)) + is_high, general(a64_rn(word)), 0);
    return true;
  }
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

// Data processing, with an immediate or with registers.
static bool is_integer_operation(uint32_t word) {
  return (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;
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
    steps->spoiled |= (a64_effects(word).writes & ~REGISTER_BIT(A64_SP)) |
                      (is_integer_operation(word) ? 0 : ALL_STEP_VECTORS);
}

const struct step_hooks a64_step_hooks = {
    .list = list_steps,
    .uses_thread_pointer = uses_thread_pointer,
    .completes_number = completes_number,
    .arguments = {0, 1, 2, 3, 4, 5},
    .later_arguments = 2,
    .result = 0,
    .stack_pointer = A64_SP,
    .frame_pointer = A64_FP,
    .link_register = A64_LR,
    .system_call_number = 8,
    .table_reach = 256, // gcc reaches a file's objects from one anchor.
    .context_registers = 176,
    .context_pc = 440,
    .system_calls = {{64, "write"}, {68, "pwrite"}, {226, "mprotect"}, {288, "pkey_mprotect"}},
};
