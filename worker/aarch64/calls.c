// The sequences for guessing and inlining, which docs/aarch64.md lists.
#include "worker/ir/calls.h"
#include "worker/aarch64/emit.h"

#define SUBTRACT_REGISTER 0xcb000000U
#define SUBTRACT_TWO 0xf1000800U // subs xD, xN, #2
#define NEXT_COUNTER (1U << 10)  // As the offset of a load or store.
#define BRANCH_ON_FLAGS 0x54000000U
#define IMMEDIATE_MASK 0x003ffc00U
#define LINKAGE_REGISTERS (REGISTER_BIT(A64_IP0) | REGISTER_BIT(A64_IP1))

static uint32_t word_of(const struct function *function, const struct instruction *instruction) {
  return a64_word(code_of(function, instruction));
}

static bool is_plain_return(const struct function *function,
                            const struct instruction *instruction) {
  return word_of(function, instruction) == A64_RET;
}

// `ldr xT, [x0, #offset]; add x0, x0, #offset; blr xT`. Such a function keeps all other registers.
static bool calls_tls_descriptor(const struct function *function, const struct instruction *call) {
  if (call - function->instructions.items < 2)
    return false;
  return (word_of(function, call - 1) & ~IMMEDIATE_MASK) == A64_ADD_IMMEDIATE &&
         (word_of(function, call - 2) & ~IMMEDIATE_MASK) ==
             (A64_LOAD | a64_rn(word_of(function, call)));
}

// Inlining may turn the jump into a call, which BTI does not let land on `bti j`. Compilers that
// serve BTI make tail calls through x16 or x17.
static bool may_become_call(const struct function *function, unsigned number) {
  vector_each (instruction, &function->instructions)
    if (instruction->flags & IS_LANDING_MARKER && (word_of(function, instruction) == A64_BTI_J ||
                                                   !(REGISTER_BIT(number) & LINKAGE_REGISTERS)))
      return false;
  return true;
}

static bool is_plain_transfer(const struct function *function, const struct instruction *transfer) {
  uint32_t word = word_of(function, transfer);
  unsigned number = a64_rn(word);
  uint32_t operation = word - a64_registers(0, number, 0);
  if (number >= A64_LR)
    return false;
  return operation == A64_BLR ? !calls_tls_descriptor(function, transfer)
                              : operation == A64_BR && may_become_call(function, number);
}

static void emit_skip(struct assembler *assembler, enum a64_condition condition, uint32_t count) {
  a64_emit(assembler, BRANCH_ON_FLAGS | (count + 1) << 5 | condition);
}

// The third register is x30, which a call is about to overwrite. A tail call has none to give, so
// its counters stay zero.
static void emit_tally(struct assembler *assembler, const struct instruction *transfer,
                       uint32_t offset) {
  const unsigned distance = A64_IP0;
  const unsigned counters = A64_IP1;
  const unsigned value = A64_LR;
  unsigned target = a64_rn(word_of(assembler->function, transfer));
  struct loan loan;
  if (!is_call(transfer) || REGISTER_BIT(target) & LINKAGE_REGISTERS ||
      !a64_borrow(assembler, 2, 0, ~LINKAGE_REGISTERS, &loan))
    return;
  a64_emit_address(assembler, distance, transfer->address);
  a64_emit(assembler, SUBTRACT_REGISTER | a64_registers(distance, distance, target));
  a64_emit_pair(assembler, counters, PIECE_COUNTERS, offset);
  a64_emit(assembler, A64_LOAD | a64_registers(value, counters, 0));
  a64_emit(assembler, A64_COMPARE | a64_registers(0, value, distance));
  a64_emit(assembler, A64_LOAD | NEXT_COUNTER | a64_registers(value, counters, 0));
  emit_skip(assembler, CONDITION_EQ, 4);
  a64_emit(assembler, SUBTRACT_TWO | a64_registers(value, value, 0));
  emit_skip(assembler, CONDITION_HS, 2);
  a64_emit(assembler, A64_STORE | a64_registers(distance, counters, 0));
  a64_emit_number(assembler, value, 0);
  a64_emit(assembler, A64_INCREMENT | a64_registers(value, value, 0));
  a64_emit(assembler, A64_STORE | NEXT_COUNTER | a64_registers(value, counters, 0));
  a64_give_back(assembler, &loan);
}

// It uses only registers that the original overwrites: x30 in a call, and x16 and x17 in a PLT
// stub.
static void emit_guess(struct assembler *assembler, const struct instruction *transfer,
                       uint64_t guess, unsigned borrowed, struct destination miss) {
  (void)borrowed;
  bool is_direct = is_direct_transfer(transfer);
  unsigned target = is_direct ? A64_IP0 : a64_rn(word_of(assembler->function, transfer));
  unsigned known = is_direct ? A64_IP1 : A64_LR;
  if (is_direct)
    a64_emit_slot_load(assembler, target,
                       a64_slot_of_plain_stub(assembler->function->input, transfer->target));
  a64_emit_address(assembler, known, guess);
  a64_emit(assembler, A64_COMPARE | a64_registers(0, target, known));
  a64_emit_branch(assembler, CONDITION_NE, miss);
}

static void emit_gate(struct assembler *assembler, uint64_t stub, uint64_t guess,
                      struct destination miss) {
  emit_guess(assembler, &(struct instruction){.target = stub, .kind = KIND_JUMP}, guess,
             NO_REGISTER, miss);
}

static void emit_call(struct assembler *assembler, uint64_t callee, bool may_bypass) {
  (void)may_bypass;
  a64_emit_aimed(assembler, A64_BL, FIXUP_A64_BRANCH,
                 (struct fixup){.base = BASE_CODE, .target = callee});
}

static void emit_call_for_jump(struct assembler *assembler, const struct instruction *jump) {
  a64_emit(assembler, A64_BLR | a64_registers(0, a64_rn(word_of(assembler->function, jump)), 0));
}

const struct call_hooks a64_call_hooks = {
    .frame_registers = REGISTER_BIT(A64_SP) | REGISTER_BIT(A64_LR),
    .is_plain_return = is_plain_return,
    .is_plain_transfer = is_plain_transfer,
    .emit_tally = emit_tally,
    .emit_guess = emit_guess,
    .emit_gate = emit_gate,
    .emit_call = emit_call,
    .emit_call_for_jump = emit_call_for_jump,
};
