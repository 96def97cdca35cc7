// x86-64 under the System V ABI.
#include "worker/x86_64/skim.h"
#include "worker/x86_64/x86_64.h"

// mov $SYS_rt_sigreturn, %rax; syscall
static const uint8_t signal_return[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05};
// stc, and the start of a long nop
static const uint8_t failed_stack_check[] = {0xf9, 0x0f, 0x1f, 0x84};

static bool may_prepare_call(const uint8_t *code) {
  // add, or, and, sub, xor and cmp, each in both directions; movsxd, test, mov, mov, lea; and
  // arithmetic and mov with a constant.
  static const uint8_t opcodes[] = {0x01, 0x03, 0x09, 0x0b, 0x21, 0x23, 0x29, 0x2b, 0x31, 0x33,
                                    0x39, 0x3b, 0x63, 0x85, 0x89, 0x8b, 0x8d, 0x81, 0x83, 0xc7};
  const uint8_t *opcode = code + ((code[0] & 0xf0) == 0x40);                     // Past any REX.
  return memchr(opcodes, *opcode, sizeof opcodes) || (*opcode & 0xf0) == 0x50 || // push, pop
         (*opcode & 0xf8) == 0xb8 ||                      // mov of a constant to a register
         (*opcode == 0x0f && (opcode[1] & 0xf6) == 0xb6); // movzx, movsx
}

const struct target x86_64_target = {
    .machine = EM_X86_64,
    .disassembler = {.architecture = CS_ARCH_X86, .mode = CS_MODE_64},
    .instruction_alignment = 1,
    .patch_size = 5,
    .patchable_address_size = 7,
    .call_clobbered = REGISTER_BIT(RAX) | REGISTER_BIT(RCX) | REGISTER_BIT(RDX) |
                      REGISTER_BIT(RSI) | REGISTER_BIT(RDI) | REGISTER_BIT(R8) | REGISTER_BIT(R9) |
                      REGISTER_BIT(R10) | REGISTER_BIT(R11) | REGISTER_BIT(FLAGS_REGISTER),
    .number_bits = 32,
    .signal_return = {signal_return, sizeof signal_return},
    .failed_stack_check = {failed_stack_check, sizeof failed_stack_check},
    .decode = x86_decode,
    .may_prepare_call = may_prepare_call,
    .effects = x86_effects,
    .quick_effects = x86_quick_effects,
    .hash_instruction = x86_hash_instruction,
    .tests_fresh_flags = x86_tests_fresh_flags,
    .uses_kept_flag = x86_uses_kept_flag,
    .passes_carry = x86_passes_carry,
    .skim = x86_skim,
    .find_references = x86_find_references,
    .find_table_targets = x86_find_table_targets,
    .find_possible_references = x86_find_possible_references,
    .slot_of_plain_stub = x86_slot_of_plain_stub,
    .match_question = x86_match_question,
    .match_dispatch = x86_match_dispatch,
    .accept_dispatch = x86_accept_dispatch,
    .jumps_to_pointer = x86_jumps_to_pointer,
    .emit_instruction = x86_emit_instruction,
    .bypass_stub = x86_bypass_stub,
    .emit_dispatch = x86_emit_dispatch,
    .emit_counter = x86_emit_counter,
    .emit_address = x86_emit_address,
    .emit_number = x86_emit_number,
    .emit_landing_marker = x86_emit_landing_marker,
    .steps = &x86_step_hooks,
    .calls = &x86_call_hooks,
    .branch_size = x86_branch_size,
    .write_branch = x86_write_branch,
    .write_nops = x86_write_nops,
};
