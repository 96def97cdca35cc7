// Jumps through tables. Compilers differ in order, entry size and sign, but all come down to
//
//   ldrb  wE, [xT, wI, uxtw]        or, for absolute labels,    ldr  xD, [xT, xI, lsl #3]
//   add   xD, xB, wE, sxtb #2                                   br   xD
//   br    xD
//
// A copy may be split, so the clone has 32-bit entries, counted from the same base B. Only the
// load and the addition change.
#include "worker/aarch64/emit.h"
#include "worker/aarch64/values.h"
#include "worker/ir/dataflow.h"

#define LOAD_SIGNED_WORD 0xb8a01800U // ldrsw xT, [xN, xM, ... #2]
#define LOAD_POINTER 0xf8601800U     // ldr xT, [xN, xM, ... #3]
#define LOAD_NEAR 0xf9400000U        // ldr xT, [xN, #offset], with an offset below 16 KiB
#define PAST_PUSH (2U << 10)         // Adds 16 to that offset.
#define EXTENSION_MASK 0xe000U
#define ADD_REGISTER 0x8b000000U
#define COMPARE_IMMEDIATE 0x7100001fU

enum {
  LARGEST_IMMEDIATE = 4095,
};

// What `registers` holds: the operands of the addition, and which addresses need a guard.
enum {
  SUM_ENTRY,
  SUM_BASE,
  GUARDS_TABLE,
  GUARDS_BASE
};

static uint32_t definition_in_block(struct function *function, uint32_t use, unsigned number) {
  uint32_t first = function->blocks.items[function->as_built.block_of[use]].first;
  while (number != A64_SP && use-- > first)
    if (written_between(function, use, use + 1) & REGISTER_BIT(number))
      return use;
  return NO_INDEX;
}

static bool is_read_between(struct function *function, uint32_t after, uint32_t before,
                            unsigned number) {
  return read_between(function, after + 1, before) & REGISTER_BIT(number);
}

static bool has_wide_index(uint32_t load) {
  return a64_bit(load, 13);
}

static unsigned entry_size_of(uint32_t load) {
  return 1U << a64_field(load, 31, 30);
}

// Into a general register, from a base plus an index that is scaled by the size.
static bool is_indexed_load(uint32_t word) {
  bool is_scaled = a64_bit(word, 12) || entry_size_of(word) == 1;
  bool is_prefetch = entry_size_of(word) == 8 && a64_bit(word, 23);
  return (word & 0x3f204c00) == 0x38204800 && a64_field(word, 23, 22) && is_scaled &&
         !is_prefetch && a64_rm(word) != A64_SP;
}

// Works out what the addition makes of the loaded entry.
static bool match_extension(uint32_t load, uint32_t sum, struct dispatch *dispatch) {
  bool is_extended = a64_bit(sum, 21);
  unsigned used_size = is_extended ? 1U << a64_field(sum, 14, 13) : 8;
  bool extends_sign = is_extended && a64_bit(sum, 15);
  bool loads_sign = a64_bit(load, 23);
  unsigned loaded_size = a64_bit(load, 22) ? 4 : 8;
  dispatch->shift = (uint8_t)a64_field(sum, is_extended ? 12 : 15, 10);
  if (used_size == dispatch->entry_size) {
    dispatch->is_signed = extends_sign;
    return true;
  }
  dispatch->is_signed = loads_sign;
  return used_size > dispatch->entry_size &&
         (!loads_sign || (used_size <= loaded_size && (extends_sign || used_size == 8)));
}

// The bits of its register that a load may set.
static uint64_t loaded_bits(uint32_t load) {
  if (!a64_bit(load, 23))
    return UINT64_MAX >> (64 - 8 * entry_size_of(load));
  return a64_bit(load, 22) ? UINT32_MAX : UINT64_MAX;
}

// The instruction that gives the base its value after the load, or NO_INDEX if it has it before.
static uint32_t late_base(struct function *function, const struct dispatch *dispatch) {
  uint32_t sum = definition_in_block(function, dispatch->jump, dispatch->target_register);
  uint32_t definition = definition_in_block(function, sum, dispatch->registers[SUM_BASE]);
  return definition > dispatch->load ? definition : NO_INDEX;
}

// Guards come before the load. A base that is reloaded after it must be in its slot by then.
static bool can_guard_base(struct function *function, const struct dispatch *dispatch) {
  uint32_t reload = late_base(function, dispatch);
  if (reload == NO_INDEX)
    return true;
  uint32_t word = a64_word_at(function, reload);
  for (uint32_t i = dispatch->load + 1; i < reload; i++)
    if (a64_is_load_or_store(a64_word_at(function, i)))
      return false;
  register_set frame = REGISTER_BIT(A64_SP) | REGISTER_BIT(A64_FP);
  return (word & 0xffe00000) == LOAD_NEAR && REGISTER_BIT(a64_rn(word)) & frame &&
         !(written_between(function, dispatch->load, reload) & frame);
}

static bool match_sum(struct function *function, uint32_t sum, unsigned entry, unsigned base,
                      struct dispatch *dispatch) {
  uint32_t load = definition_in_block(function, sum, entry);
  if (load == NO_INDEX || entry == base || is_read_between(function, load, sum, entry))
    return false;
  uint32_t word = a64_word_at(function, load);
  dispatch->entry_size = (uint8_t)entry_size_of(word);
  if (!is_indexed_load(word) || dispatch->entry_size == 8 ||
      !match_extension(word, a64_word_at(function, sum), dispatch) || dispatch->shift > 2)
    return false;
  dispatch->spoiled_bits = loaded_bits(word);
  if (entry != dispatch->target_register && !spoil_from(function, sum + 1, entry, dispatch))
    return false;
  dispatch->load = load;
  dispatch->format = CLONE_FROM_BASE;
  dispatch->registers[SUM_ENTRY] = (uint8_t)entry;
  dispatch->registers[SUM_BASE] = (uint8_t)base;
  enum certainty certainty = a64_address_in(function, sum, base, &dispatch->base);
  dispatch->registers[GUARDS_BASE] = certainty != VALUE_PROVEN;
  return certainty == VALUE_PROVEN ||
         (certainty == VALUE_LIKELY && can_guard_base(function, dispatch));
}

static bool match_load(struct function *function, struct dispatch *dispatch) {
  unsigned target = dispatch->target_register;
  uint32_t definition = definition_in_block(function, dispatch->jump, target);
  if (definition == NO_INDEX || is_read_between(function, definition, dispatch->jump, target))
    return false;
  uint32_t word = a64_word_at(function, definition);
  if ((word & 0xffc00000) == ADD_REGISTER) {
    bool commutes = !a64_bit(word, 21) && !a64_field(word, 15, 10);
    return match_sum(function, definition, a64_rm(word), a64_rn(word), dispatch) ||
           (commutes && match_sum(function, definition, a64_rn(word), a64_rm(word), dispatch));
  }
  dispatch->load = definition;
  dispatch->entry_size = 8;
  dispatch->format = CLONE_ABSOLUTE;
  return is_indexed_load(word) && entry_size_of(word) == 8 &&
         !function->input->image.position_independent;
}

bool a64_match_dispatch(struct function *function, uint32_t jump, struct dispatch *dispatch) {
  uint32_t word = a64_word_at(function, jump);
  dispatch->target_register = (uint8_t)a64_rn(word);
  if ((word & 0xfffffc1f) != A64_BR || !match_load(function, dispatch))
    return false;
  uint32_t load = a64_word_at(function, dispatch->load);
  enum certainty table = a64_address_in(function, dispatch->load, a64_rn(load), &dispatch->table);
  dispatch->registers[GUARDS_TABLE] = table != VALUE_PROVEN;
  dispatch->is_table_proven = table == VALUE_PROVEN && !dispatch->registers[GUARDS_BASE];
  struct bound bound = a64_bound_of(function, dispatch->load, a64_rm(load), has_wide_index(load));
  dispatch->limit = bound.limit;
  dispatch->expected = bound.expected;
  return table != VALUE_UNKNOWN;
}

// The registers that the original overwrites, from its load on, before it reads them.
static register_set overwritten(struct function *function, const struct dispatch *dispatch) {
  register_set read = 0;
  register_set dead = 0;
  for (uint32_t i = dispatch->load + 1; i < dispatch->jump; i++) {
    read |= read_between(function, i, i + 1);
    dead |= effects_of(function, i)->kills & ~read;
  }
  return (dead & A64_TEMPORARIES) | REGISTER_BIT(a64_rd(a64_word_at(function, dispatch->load)));
}

bool a64_accept_dispatch(struct function *function, struct dispatch *dispatch) {
  if (!needs_guard(dispatch))
    return true;
  // A guard leaves for the middle of the original, where no register is free for a veneer.
  return !a64_has_far_copy(function) &&
         (!needs_bound_guard(dispatch) || dispatch->targets.count <= LARGEST_IMMEDIATE);
}

static void emit_guard(struct assembler *assembler, const struct dispatch *dispatch,
                       enum a64_condition failure) {
  uint64_t load = assembler->function->instructions.items[dispatch->load].address;
  a64_emit_branch(assembler, failure, (struct destination){NO_INDEX, BASE_ORIGINAL, load});
}

static struct loan borrow(struct assembler *assembler, unsigned count, register_set available,
                          register_set reserved) {
  struct loan loan;
  if (!a64_borrow(assembler, count, available, reserved, &loan))
    skip_function(assembler->function, SKIP_UNWIND_DATA);
  return loan;
}

// Leaves for the original unless register `number` holds `address`. That gives the loan back.
static void guard_address(struct assembler *assembler, const struct dispatch *dispatch,
                          unsigned number, uint64_t address, const struct loan *loan) {
  a64_emit_address(assembler, loan->numbers[0], address);
  a64_emit(assembler, A64_COMPARE | a64_registers(0, number, loan->numbers[0]));
  a64_give_back(assembler, loan);
  emit_guard(assembler, dispatch, CONDITION_NE);
}

static void emit_base_guard(struct assembler *assembler, const struct dispatch *dispatch,
                            register_set operands) {
  struct function *function = assembler->function;
  uint32_t reload = late_base(function, dispatch);
  unsigned base = dispatch->registers[SUM_BASE];
  struct loan loan = borrow(assembler, reload == NO_INDEX ? 1 : 2, overwritten(function, dispatch),
                            operands | (reload == NO_INDEX ? REGISTER_BIT(base) : 0));
  if (reload != NO_INDEX) {
    uint32_t word = a64_word_at(function, reload);
    bool has_moved = a64_rn(word) == A64_SP && loan.free_count < loan.count;
    base = loan.numbers[1];
    a64_emit(assembler, word - a64_rd(word) + base + (has_moved ? PAST_PUSH : 0));
  }
  guard_address(assembler, dispatch, base, dispatch->base, &loan);
}

// Inlined dispatches have no guards.
static void emit_load(struct assembler *assembler, struct function *home,
                      const struct dispatch *dispatch) {
  uint32_t load = a64_word_at(home, dispatch->load);
  register_set available = overwritten(home, dispatch);
  unsigned table = a64_rn(load);
  unsigned index = a64_rm(load);
  if (needs_bound_guard(dispatch)) {
    a64_emit(assembler, COMPARE_IMMEDIATE | (uint32_t)has_wide_index(load) << 31 |
                            (uint32_t)dispatch->targets.count << 10 | a64_registers(0, index, 0));
    emit_guard(assembler, dispatch, CONDITION_HS);
  }
  if (dispatch->registers[GUARDS_BASE])
    emit_base_guard(assembler, dispatch, REGISTER_BIT(table) | REGISTER_BIT(index));
  if (dispatch->registers[GUARDS_TABLE]) {
    struct loan known = borrow(assembler, 1, available, REGISTER_BIT(table) | REGISTER_BIT(index));
    guard_address(assembler, dispatch, table, dispatch->table, &known);
  }
  struct loan loan = borrow(assembler, 1, available, REGISTER_BIT(index));
  unsigned clone = loan.numbers[0];
  a64_emit_pair(assembler, clone, PIECE_TABLES, dispatch->clone_offset);
  a64_emit(assembler, (dispatch->format == CLONE_ABSOLUTE ? LOAD_POINTER : LOAD_SIGNED_WORD) |
                          (load & EXTENSION_MASK) | a64_registers(a64_rd(load), clone, index));
  a64_give_back(assembler, &loan);
}

void a64_emit_dispatch(struct assembler *assembler, const struct dispatch *dispatch,
                       uint32_t instruction) {
  const struct instruction *emitted = &assembler->function->instructions.items[instruction];
  // Only its own function knows the blocks and effects of an inlined dispatch.
  struct function *home = NULL;
  const struct instruction *original = a64_at_home(assembler->function, emitted, &home);
  uint32_t index = (uint32_t)(original - home->instructions.items);
  struct dispatch at_home = *dispatch;
  at_home.load += index - instruction;
  at_home.jump += index - instruction;
  if (index == at_home.load) {
    set_run_kind(assembler, RUN_DISPATCH);
    emit_load(assembler, home, &at_home);
  } else if (index == at_home.jump) {
    set_run_kind(assembler, RUN_DISPATCH);
    a64_emit(assembler, a64_word_at(home, index));
  } else if (index == definition_in_block(home, at_home.jump, dispatch->target_register)) {
    set_run_kind(assembler, RUN_DISPATCH);
    a64_emit(assembler,
             ADD_REGISTER | a64_registers(dispatch->target_register, dispatch->registers[SUM_BASE],
                                          dispatch->registers[SUM_ENTRY]));
  } else {
    a64_emit_instruction(assembler, emitted);
  }
}
