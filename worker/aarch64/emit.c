// Instructions that depend on their own address, and counters. `adr` and literal loads reach only
// 1 MiB, so their copies go by `adrp`. Literals stay where they are: nothing tells their length.
#include "worker/aarch64/emit.h"

#define PUSH 0xf81f0fe0U            // str xT, [sp, #-16]!
#define POP 0xf84107e0U             // ldr xT, [sp], #16
#define PUSH_PAIR 0xa9bf03e0U       // stp xT, xU, [sp, #-16]!
#define POP_PAIR 0xa8c103e0U        // ldp xT, xU, [sp], #16
#define LOAD_EXCLUSIVE 0xc85f7c00U  // ldxr xT, [xN]
#define STORE_EXCLUSIVE 0xc8007c00U // stxr wM, xT, [xN]
#define MOVE_ZEROED 0xd2800000U     // movz xD, #0
#define MOVE_INVERTED 0x92800000U   // movn xD, #0
#define RETRY 0x35ffffa0U           // cbnz wT, three instructions back

enum {
  STACK_SLOT = 16,
  LONGEST_EXCLUSIVE_SEQUENCE = 32, // The architecture promises progress within 128 bytes.
};

void a64_emit(struct assembler *assembler, uint32_t word) {
  emit_integer(assembler, word, A64_SIZE);
}

void a64_emit_aimed(struct assembler *assembler, uint32_t word, uint8_t kind, struct fixup fixup) {
  fixup.kind = kind;
  emit_fixup(assembler, fixup);
  a64_emit(assembler, word);
}

void a64_emit_branch(struct assembler *assembler, enum a64_condition condition,
                     struct destination destination) {
  static const uint8_t branches[][A64_SIZE] = {
      [CONDITION_NE] = {CONDITION_NE, 0, 0, 0x54}, [CONDITION_HS] = {CONDITION_HS, 0, 0, 0x54}};
  emit_branch(assembler,
              (struct branch){.condition = branches[condition], .condition_size = A64_SIZE},
              destination);
}

void a64_emit_pair(struct assembler *assembler, unsigned number, uint8_t base, uint64_t target) {
  struct fixup fixup = {.base = base, .target = target};
  a64_emit_aimed(assembler, A64_ADRP | number, FIXUP_A64_PAGE, fixup);
  a64_emit_aimed(assembler, A64_ADD_IMMEDIATE | a64_registers(number, number, 0), FIXUP_A64_LOW_12,
                 fixup);
}

void a64_emit_address(struct assembler *assembler, unsigned number, uint64_t address) {
  a64_emit_pair(assembler, number, BASE_ORIGINAL, address);
}

void a64_emit_number(struct assembler *assembler, unsigned number, int32_t value) {
  uint32_t bits = (uint32_t)value;
  a64_emit(assembler, (value < 0 ? MOVE_INVERTED | ~bits << 5 : MOVE_ZEROED | bits << 5) | number);
}

void a64_emit_landing_marker(struct assembler *assembler) {
  a64_emit(assembler, A64_BTI_JC);
}

// A signal may unwind through any instruction, so whatever the unwinder reads must stay put.
static bool unwinder_reads(const struct unwind_state *state, unsigned number) {
  if (!state)
    return false;
  for (uint32_t i = 0; i < state->rule_count; i++)
    if (state->rules[i].kind == RULE_REGISTER && state->rules[i].operand == number)
      return true;
  return state->cfa_register == number || unwind_expressions_read(state, number);
}

static void take_registers(const struct assembler *assembler, unsigned count,
                           register_set candidates, struct loan *loan) {
  for (unsigned number = A64_LR + 1; number-- > 0 && loan->count < count;)
    if (candidates & REGISTER_BIT(number) &&
        !unwinder_reads(current_mark(assembler)->state, number))
      loan->numbers[loan->count++] = number;
}

static uint32_t saved_registers(const struct loan *loan, unsigned first) {
  return loan->numbers[first] | (first + 1 < loan->count ? loan->numbers[first + 1] << 10 : 0);
}

bool a64_borrow(struct assembler *assembler, unsigned count, register_set available,
                register_set reserved, struct loan *loan) {
  *loan = (struct loan){0};
  take_registers(assembler, count, available & ~reserved, loan);
  loan->free_count = loan->count;
  take_registers(assembler, count, A64_TEMPORARIES & ~available & ~reserved, loan);
  if (loan->count < count || (loan->free_count < count && !may_move_stack(assembler)))
    return false;
  for (unsigned first = loan->free_count; first < count; first += 2) {
    a64_emit(assembler, (first + 1 < count ? PUSH_PAIR : PUSH) | saved_registers(loan, first));
    note_stack_change(assembler, STACK_SLOT);
  }
  return true;
}

void a64_give_back(struct assembler *assembler, const struct loan *loan) {
  for (unsigned slot = (loan->count - loan->free_count + 1) / 2; slot-- > 0;) {
    unsigned first = loan->free_count + 2 * slot;
    a64_emit(assembler, (first + 1 < loan->count ? POP_PAIR : POP) | saved_registers(loan, first));
    note_stack_change(assembler, -STACK_SLOT);
  }
}

// Neither kind touches the flags, and the atomic one needs no LSE. A load straight after the adrp
// would save an instruction, but start erratum 843419 too often for a large function to be placed.
void a64_emit_counter(struct assembler *assembler, uint32_t offset, register_set scratch) {
  bool is_atomic = switch_on(assembler->function->recipe, SWITCH_ATOMIC_COUNTERS);
  struct loan loan;
  if (!a64_borrow(assembler, is_atomic ? 3 : 2, scratch & A64_TEMPORARIES, 0, &loan))
    return;
  unsigned address = loan.numbers[0];
  unsigned value = loan.numbers[1];
  unsigned status = loan.numbers[2];
  a64_emit_pair(assembler, address, PIECE_COUNTERS, offset);
  a64_emit(assembler, (is_atomic ? LOAD_EXCLUSIVE : A64_LOAD) | a64_registers(value, address, 0));
  a64_emit(assembler, A64_INCREMENT | a64_registers(value, value, 0));
  if (is_atomic) {
    a64_emit(assembler, STORE_EXCLUSIVE | a64_registers(value, address, status));
    a64_emit(assembler, RETRY | status);
  } else {
    a64_emit(assembler, A64_STORE | a64_registers(value, address, 0));
  }
  a64_give_back(assembler, &loan);
}

static bool follows_exclusive_load(const struct function *function,
                                   const struct instruction *instruction) {
  struct function *home = NULL;
  instruction = a64_at_home(function, instruction, &home);
  for (unsigned step = 0;
       step < LONGEST_EXCLUSIVE_SEQUENCE && instruction > home->instructions.items; step++) {
    instruction--;
    if (instruction->flags & (IS_EXCLUSIVE_LOAD | IS_EXCLUSIVE_STORE))
      return instruction->flags & IS_EXCLUSIVE_LOAD;
  }
  return false;
}

static void emit_literal_load(struct assembler *assembler, const struct instruction *instruction,
                              uint32_t word) {
  // The same loads from [xN], by whether they fill a vector register, and by their size field.
  static const uint32_t loads[2][4] = {{0xb9400000, A64_LOAD, 0xb9800000, 0xf9800000},
                                       {0xbd400000, 0xfd400000, 0x3dc00000, 0}};
  bool is_vector = a64_bit(word, 26);
  unsigned size = a64_field(word, 31, 30);
  unsigned data = a64_rd(word);
  // A load into a general register can use that for the address. Size 3 is a prefetch.
  struct loan loan = {.numbers = {data}};
  if (is_vector || size == 3 || data == A64_SP) {
    if (follows_exclusive_load(assembler->function, instruction))
      skip_function(assembler->function, SKIP_EXCLUSIVE_SEQUENCE);
    else if (!a64_borrow(assembler, 1, 0, 0, &loan))
      skip_function(assembler->function, SKIP_OUT_OF_REACH);
  }
  a64_emit_address(assembler, loan.numbers[0], instruction->target);
  a64_emit(assembler, loads[is_vector][size] | a64_registers(data, loan.numbers[0], 0));
  a64_give_back(assembler, &loan);
}

void a64_emit_instruction(struct assembler *assembler, const struct instruction *instruction) {
  uint32_t word = a64_word(code_of(assembler->function, instruction));
  struct fixup fixup = {.base = BASE_ORIGINAL, .target = instruction->target};
  if (instruction->kind == KIND_CALL) {
    a64_emit_call(assembler, instruction);
  } else if (instruction->use == USE_PAGE) {
    a64_emit_aimed(assembler, A64_ADRP | a64_rd(word), FIXUP_A64_PAGE, fixup);
  } else if (instruction->use == USE_MEMORY) {
    set_run_kind(assembler, RUN_REPLACED);
    emit_literal_load(assembler, instruction, word);
  } else if (instruction->use == USE_ADDRESS && a64_rd(word) != A64_SP) {
    set_run_kind(assembler, RUN_REPLACED);
    a64_emit_address(assembler, a64_rd(word), instruction->target);
  } else {
    if (a64_is_wide_accumulation(word))
      a64_protect_accumulation(assembler, instruction);
    a64_emit(assembler, word);
  }
}
