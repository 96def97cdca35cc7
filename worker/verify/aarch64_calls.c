// The AArch64 sequences for guessing and inlining, read back from their words.
#include "worker/aarch64/decode.h"
#include "worker/verify/calls.h"

#define RETURN 0xd65f03c0U
#define SUBTRACT_FROM_X16 0xcb000210U // sub x16, x16, xM
#define COMPARE 0xeb00001fU           // cmp xN, xM
#define SAVE 0xa9bf43f1U              // stp x17, x16, [sp, #-16]!
#define RESTORE 0xa8c143f1U           // ldp x17, x16, [sp], #16
#define BRANCH_IF_NOT_EQUAL 0x54000001U
#define HOP_IF_EQUAL 0x54000040U // b.eq, over one instruction
#define LOAD_X16 0xf9400210U     // ldr x16, [x16]
#define OFFSET_MASK 0x003ffc00U
#define CONDITION_MASK 0xff00001fU

struct word {
  struct instruction is;
  uint32_t bits; // Zero, which is no instruction, past the end.
};

static struct word next(struct new_code *code) {
  struct word word = {.is.kind = KIND_INVALID};
  if (code->bytes.size < A64_SIZE)
    return word;
  a64_decode(code->bytes, code->address, &word.is);
  word.bits = a64_word(code->bytes.data);
  code->bytes = (struct bytes){code->bytes.data + A64_SIZE, code->bytes.size - A64_SIZE};
  code->address += A64_SIZE;
  return word;
}

static bool forms_address(struct new_code *code, unsigned number, uint64_t *address) {
  struct word page = next(code);
  struct word rest = next(code);
  *address = page.is.target + a64_immediate_12(rest.bits);
  code->spoiled |= REGISTER_BIT(number);
  return page.is.use == USE_PAGE && a64_rd(page.bits) == number &&
         a64_is_add_immediate(rest.bits) && a64_rd(rest.bits) == number &&
         a64_rn(rest.bits) == number;
}

// Whether it is `operation`, on a general register, with no authentication.
static bool is_transfer(const struct decoded *decoded, uint32_t operation) {
  uint32_t word = decoded->is.kind == KIND_INVALID ? 0 : a64_word(decoded->code);
  return word - a64_registers(0, a64_rn(word), 0) == operation && a64_rn(word) < A64_LR;
}

static unsigned operand_of(const struct decoded *transfer) {
  return a64_rn(a64_word(transfer->code));
}

static bool match_tally(struct new_code *code, const struct decoded *transfer, uint64_t *counters) {
  static const uint32_t vote[] = {
      0xf940023e, // ldr x30, [x17]
      0xeb1003df, // cmp x30, x16
      0xf940063e, // ldr x30, [x17, #8]
      0x540000a0, // b.eq 1f
      0xf1000bde, // subs x30, x30, #2
      0x54000062, // b.hs 1f
      0xf9000230, // str x16, [x17]
      0xd280001e, // mov x30, #0
      0x910007de, // 1: add x30, x30, #1
      0xf900063e, // str x30, [x17, #8]
      RESTORE,
  };
  uint64_t site = 0;
  bool matches =
      is_transfer(transfer, A64_BLR) && operand_of(transfer) != A64_IP0 &&
      next(code).bits == SAVE && forms_address(code, A64_IP0, &site) &&
      site == transfer->is.address &&
      next(code).bits == (SUBTRACT_FROM_X16 | a64_registers(0, 0, operand_of(transfer))) &&
      forms_address(code, A64_IP1, counters);
  for (size_t i = 0; matches && i < COUNT_OF(vote); i++)
    matches = next(code).bits == vote[i];
  code->spoiled = REGISTER_BIT(A64_LR) | REGISTER_BIT(FLAGS_REGISTER);
  return matches;
}

// A branch that cannot reach passes over a jump instead.
static bool match_miss(struct new_code *code, uint64_t *miss) {
  struct word branch = next(code);
  bool hops = branch.bits == HOP_IF_EQUAL;
  if (hops)
    branch = next(code);
  *miss = branch.is.target;
  return hops ? a64_is_jump(branch.bits) : (branch.bits & CONDITION_MASK) == BRANCH_IF_NOT_EQUAL;
}

static bool tests_register(struct new_code *code, unsigned number, unsigned scratch,
                           struct guess_test *test) {
  code->spoiled |= REGISTER_BIT(FLAGS_REGISTER);
  return forms_address(code, scratch, &test->value) &&
         next(code).bits == (COMPARE | a64_registers(0, number, scratch)) &&
         match_miss(code, &test->miss);
}

static bool match_guess(struct new_code *code, const struct decoded *transfer,
                        struct guess_test *test) {
  return (is_transfer(transfer, A64_BLR) || is_transfer(transfer, A64_BR)) &&
         tests_register(code, operand_of(transfer), A64_LR, test);
}

static bool match_slot_guess(struct new_code *code, uint64_t *slot, struct guess_test *test) {
  struct word page = next(code);
  struct word load = next(code);
  *slot = page.is.target + a64_immediate_12(load.bits) * sizeof(uint64_t);
  code->spoiled |= REGISTER_BIT(A64_IP0);
  return page.is.use == USE_PAGE && a64_rd(page.bits) == A64_IP0 &&
         (load.bits & ~OFFSET_MASK) == LOAD_X16 && tests_register(code, A64_IP0, A64_IP1, test);
}

static bool is_plain_return(const struct decoded *decoded) {
  return a64_word(decoded->code) == RETURN;
}

static bool has_same_destination(const struct decoded *jump, const struct decoded *call) {
  return is_transfer(jump, A64_BR) && is_transfer(call, A64_BLR) &&
         operand_of(jump) == operand_of(call);
}

const struct call_matchers aarch64_call_matchers = {
    .frame_registers = REGISTER_BIT(A64_SP) | REGISTER_BIT(A64_LR),
    .match_tally = match_tally,
    .match_guess = match_guess,
    .match_slot_guess = match_slot_guess,
    .is_plain_return = is_plain_return,
    .has_same_destination = has_same_destination,
};
