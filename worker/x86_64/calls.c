// The sequences for guessing and inlining. OPERAND is that of the indirect call or jump, or for
// a direct one its slot of the GOT.
//
// RUN_TALLY   SAVE; push %r; lea transfer(%rip), %r; sub OPERAND, %r; cmp %r, candidate(%rip)
//             je 1f; subq $2, lead(%rip); jae 1f; mov %r, candidate(%rip); andq $0, lead(%rip)
//          1: incq lead(%rip); pop %r; RESTORE
// RUN_GUESS   mov %r11, -8(%rsp); lea guess(%rip), %r11; cmp %r11, OPERAND; mov -8(%rsp), %r11
//             jne miss
//   borrowing mov %r, -8(%rsp); lea guess(%rip), %r; cmp %r, OPERAND; jne miss
//             if the callee overwrites %r; then miss: RUN_RESTORE mov -8(%rsp), %r
//   early     lea guess(%rip), %r; cmp %r, OPERAND; the instruction that sets %r; jne miss
//   fixed     cmpq $guess, OPERAND; jne miss
//   dispatch  cmp $entry, %index; jne miss
//   gate      SAVE; push %rax; lea guess(%rip), %rax; cmp %rax, OPERAND; pop %rax; RESTORE
//             jne miss; without SAVE and RESTORE if the function starts by pushing
// RUN_PASS_ON call target, or call *OPERAND
//
// Any register may hold an argument. The one free place is where the call puts its return address.
// A gate comes after the call, and has none.
#include "worker/ir/calls.h"
#include "worker/x86_64/encode.h"

enum {
  LONGEST_PREPARATION = 64, // In instructions. Further back, only straight code counts.
  TALLY_RESET_SIZE = 15,
  TALLY_MISS_SIZE = TALLY_RESET_SIZE + 10,
};

static struct x86_form form_of(const struct function *function,
                               const struct instruction *instruction) {
  struct x86_form form;
  x86_form_of(code_of(function, instruction), instruction, &form);
  return form;
}

// Whether the code before the transfer stores below the stack pointer, or forms an address there.
static bool follows_use_of_red_zone(const struct function *function,
                                    const struct instruction *transfer) {
  for (const struct instruction *at = transfer; at > function->instructions.items;) {
    at--;
    if (transfer - at > LONGEST_PREPARATION && at->kind > KIND_NOP && at->kind != KIND_BRANCH)
      break;
    struct x86_form form = at->kind == KIND_PLAIN ? form_of(function, at) : (struct x86_form){0};
    if (form.is_memory && form.base == RSP && form.displacement < 0)
      return true;
  }
  return false;
}

// The operand must not lie where a guess keeps a register.
static bool is_plain_transfer(const struct function *function, const struct instruction *transfer) {
  struct x86_form form = form_of(function, transfer);
  unsigned operation = form.reg & 7;
  bool may_be_in_red_zone = form.is_memory && form.base < X86_RIP &&
                            (form.displacement < 0 || follows_use_of_red_zone(function, transfer));
  return x86_is(&form, OP_GROUP5) && (operation == GROUP5_CALL || operation == GROUP5_JMP) &&
         !form.prefix_count && form.base != RSP && form.base != R11 && form.index != R11 &&
         !may_be_in_red_zone;
}

static bool may_guess_case(const struct dispatch *dispatch) {
  uint32_t steps = dispatch->format == CLONE_FROM_BASE ? 2 : 1;
  return dispatch->jump - dispatch->load <= steps;
}

static bool is_plain_return(const struct function *function,
                            const struct instruction *instruction) {
  struct x86_form form = form_of(function, instruction);
  return x86_is(&form, OP_RETURN) && form.operand_size != sizeof(uint16_t);
}

// The operation with the transfer's operand, and `trailing` more bytes to follow.
static void emit_on_operand(struct assembler *assembler, const struct instruction *transfer,
                            uint8_t rex, uint8_t opcode, unsigned reg, unsigned trailing) {
  struct x86_form form = form_of(assembler->function, transfer);
  const uint8_t *code = code_of(assembler->function, transfer);
  size_t at = form.has_rex + 1U;
  rex |= (uint8_t)((form.has_rex ? code[0] & (REX_X | REX_B) : 0) | (reg >= R8 ? REX_R : 0));
  if (rex)
    EMIT(assembler, rex | REX);
  EMIT(assembler, opcode, modrm(code[at] & MOD_MASK, reg, code[at]));
  if (transfer->use == USE_MEMORY)
    emit_fixup(assembler, (struct fixup){.kind = FIXUP_RELATIVE_32,
                                         .base = BASE_ORIGINAL,
                                         .target = transfer->target,
                                         .addend = -(int64_t)(sizeof(uint32_t) + trailing)});
  emit_bytes(assembler, code + at + 1, transfer->size - at - 1);
}

static void emit_on_counter(struct assembler *assembler, unsigned operation, uint32_t offset,
                            uint8_t immediate) {
  x86_emit_relative(assembler, OP_GROUP1_IMM8, operation, PIECE_COUNTERS, offset - 1ULL);
  EMIT(assembler, immediate);
}

static void emit_tally(struct assembler *assembler, const struct instruction *transfer,
                       uint32_t offset) {
  uint32_t lead = offset + SLOT;
  struct x86_form form = form_of(assembler->function, transfer);
  uint8_t scratch = RAX;
  while (scratch == form.base || scratch == form.index)
    scratch++;
  x86_save(assembler, OP_PUSH | scratch);
  x86_emit_address(assembler, scratch, transfer->address);
  emit_on_operand(assembler, transfer, REX_W, OP_SUB_FROM_REG, scratch, 0);
  x86_emit_relative(assembler, OP_CMP_RM_REG, scratch, PIECE_COUNTERS, offset);
  EMIT(assembler, OP_JCC_SHORT | IF_EQUAL, TALLY_MISS_SIZE);
  emit_on_counter(assembler, GROUP1_SUB, lead, 2);
  EMIT(assembler, OP_JCC_SHORT | IF_ABOVE_OR_EQUAL, TALLY_RESET_SIZE);
  x86_emit_relative(assembler, OP_MOV_TO_RM, scratch, PIECE_COUNTERS, offset);
  emit_on_counter(assembler, GROUP1_AND, lead, 0);
  x86_emit_relative(assembler, OP_GROUP5, GROUP5_INC, PIECE_COUNTERS, lead);
  x86_restore(assembler, OP_POP | scratch);
}

static void emit_on_return_slot(struct assembler *assembler, uint8_t opcode, unsigned number) {
  EMIT(assembler, rex_for(number, RSP), opcode, modrm(MOD_DISP8, number, RM_SIB),
       SIB_NO_INDEX | RSP, (uint8_t)-SLOT);
}

static void emit_reload(struct assembler *assembler, unsigned number) {
  emit_on_return_slot(assembler, OP_MOV_TO_REG, number);
}

static void emit_slot_test(struct assembler *assembler, unsigned number, uint64_t stub,
                           uint64_t guess) {
  x86_emit_address(assembler, number, guess);
  x86_emit_relative(assembler, OP_CMP_RM_REG, number, BASE_ORIGINAL,
                    x86_slot_of_plain_stub(assembler->function->input, stub));
}

static bool is_immediate_guess(const struct function *function, const struct instruction *transfer,
                               uint64_t guess) {
  return !is_direct_transfer(transfer) && !function->input->image.position_independent &&
         guess <= INT32_MAX;
}

static register_set registers_to_borrow(const struct function *function,
                                        const struct instruction *transfer, uint64_t guess) {
  if (is_immediate_guess(function, transfer, guess))
    return 0;
  struct x86_form form =
      is_direct_transfer(transfer) ? (struct x86_form){0} : form_of(function, transfer);
  register_set registers = 0;
  for (unsigned number = RAX; number <= R11; number++)
    if (is_direct_transfer(transfer) || (number != form.base && number != form.index))
      registers |= REGISTER_BIT(number);
  // A debugger shows even an argument that the callee never reads.
  if (switch_on(function->recipe, SWITCH_KEEP_BREAKPOINTS))
    registers &= REGISTER_BIT(RAX) | REGISTER_BIT(R10) | REGISTER_BIT(R11);
  return registers & function->target->call_clobbered;
}

static void emit_guess(struct assembler *assembler, const struct instruction *transfer,
                       uint64_t guess, unsigned borrowed, struct destination miss) {
  if (is_immediate_guess(assembler->function, transfer, guess)) {
    emit_on_operand(assembler, transfer, REX_W, OP_GROUP1_IMM32, GROUP1_CMP, sizeof(uint32_t));
    emit_integer(assembler, guess, sizeof(uint32_t));
  } else {
    unsigned number = borrowed == NO_REGISTER ? R11 : borrowed;
    emit_on_return_slot(assembler, OP_MOV_TO_RM, number);
    if (is_direct_transfer(transfer)) {
      emit_slot_test(assembler, number, transfer->target, guess);
    } else {
      x86_emit_address(assembler, number, guess);
      emit_on_operand(assembler, transfer, REX_W, OP_CMP_RM_REG, number, 0);
    }
    if (borrowed == NO_REGISTER)
      emit_reload(assembler, number);
  }
  x86_emit_branch(assembler, IF_NOT_EQUAL, miss);
}

static void emit_early_guess(struct assembler *assembler, const struct instruction *setter,
                             unsigned number, uint64_t stub, uint64_t guess,
                             struct destination miss) {
  emit_slot_test(assembler, number, stub, guess);
  x86_emit_instruction(assembler, setter);
  x86_emit_branch(assembler, IF_NOT_EQUAL, miss);
}

// Whether the function overwrites the top of the red zone before it can read any memory.
static bool starts_by_pushing(const struct function *function) {
  vector_each (instruction, &function->instructions) {
    if (instruction->kind != KIND_PLAIN)
      break;
    struct x86_form form = form_of(function, instruction);
    if (form.map == MAP_ONE_BYTE && (form.opcode & ~7) == OP_PUSH)
      return form.operand_size != sizeof(uint16_t);
    if (!(instruction->flags & IS_LANDING_MARKER) &&
        (form.map != MAP_ONE_BYTE || !form.has_modrm || form.is_memory || form.base == RSP ||
         form.reg == RSP))
      break;
  }
  return false;
}

static void emit_gate(struct assembler *assembler, uint64_t stub, uint64_t guess,
                      struct destination miss) {
  bool keeps_red_zone = !starts_by_pushing(assembler->function);
  (keeps_red_zone ? x86_save : x86_push)(assembler, OP_PUSH | RAX);
  emit_slot_test(assembler, RAX, stub, guess);
  (keeps_red_zone ? x86_restore : x86_pop)(assembler, OP_POP | RAX);
  x86_emit_branch(assembler, IF_NOT_EQUAL, miss);
}

static void emit_case_guess(struct assembler *assembler, const struct dispatch *dispatch,
                            uint64_t guess, struct destination miss) {
  x86_emit_comparison(assembler, dispatch->registers[INDEX_REGISTER], guess);
  x86_emit_branch(assembler, IF_NOT_EQUAL, miss);
}

static void emit_call(struct assembler *assembler, uint64_t callee, bool may_bypass) {
  uint64_t slot = may_bypass ? x86_slot_of_plain_stub(assembler->function->input, callee) : 0;
  if (slot)
    EMIT(assembler, OP_GROUP5, modrm(0, GROUP5_CALL, RM_RIP));
  else
    EMIT(assembler, OP_CALL);
  x86_emit_distance(assembler, slot ? BASE_ORIGINAL : BASE_CODE, slot ? slot : callee);
}

static void emit_call_for_jump(struct assembler *assembler, const struct instruction *jump) {
  emit_on_operand(assembler, jump, 0, OP_GROUP5, GROUP5_CALL, 0);
}

const struct call_hooks x86_call_hooks = {
    .frame_registers = REGISTER_BIT(RSP),
    .is_plain_transfer = is_plain_transfer,
    .may_guess_case = may_guess_case,
    .is_plain_return = is_plain_return,
    .emit_tally = emit_tally,
    .emit_guess = emit_guess,
    .registers_to_borrow = registers_to_borrow,
    .emit_reload = emit_reload,
    .emit_early_guess = emit_early_guess,
    .emit_gate = emit_gate,
    .emit_case_guess = emit_case_guess,
    .emit_call = emit_call,
    .emit_call_for_jump = emit_call_for_jump,
};
