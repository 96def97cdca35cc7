#include "worker/aarch64/target.h"

#include "worker/aarch64/hash.h"

#define REGISTERS_BELOW(number) (REGISTER_BIT(number) - 1)

static void effects(struct disassembler *disassembler, const uint8_t *code,
                    const struct instruction *instruction, struct effects *result) {
  (void)disassembler;
  *result = instruction->kind == KIND_INVALID ? (struct effects){ALL_REGISTERS, ALL_REGISTERS, 0}
                                              : a64_effects(a64_word(code));
}

const struct target aarch64_target = {
    .machine = EM_AARCH64,
    .capstone_architecture = CS_ARCH_ARM64,
    .capstone_mode = CS_MODE_ARM,
    .instruction_alignment = A64_SIZE,
    .function_alignment = 16,
    .patch_size = A64_SIZE,
    .needs_detours = true,
    .call_clobbered = REGISTERS_BELOW(19) | REGISTER_BIT(A64_LR) | REGISTER_BIT(FLAGS_REGISTER),
    .veneer_scratch = REGISTER_BIT(A64_IP1),
    .number_bits = 17,
    .undo_veneers = a64_undo_veneers,
    .decode = a64_decode,
    .effects = effects,
    .hash_instruction = aarch64_hash_instruction,
    .find_references = a64_find_references,
    .complete_page = a64_complete_page,
    .find_possible_references = a64_find_possible_references,
    .slot_of_stub = a64_slot_of_stub,
    .match_dispatch = a64_match_dispatch,
    .accept_dispatch = a64_accept_dispatch,
    .jumps_to_pointer = a64_jumps_to_pointer,
    .emit_instruction = a64_emit_instruction,
    .emit_dispatch = a64_emit_dispatch,
    .emit_counter = a64_emit_counter,
    .emit_address = a64_emit_address,
    .emit_number = a64_emit_number,
    .emit_landing_marker = a64_emit_landing_marker,
    .steps = &a64_step_hooks,
    .calls = &a64_call_hooks,
    .has_far_copy = a64_has_far_copy,
    .needs_veneer = a64_needs_veneer,
    .bypass_stub = a64_bypass_stub,
    .branch_size = a64_branch_size,
    .write_branch = a64_write_branch,
    .write_nops = a64_write_nops,
};
