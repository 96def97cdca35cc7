// The hooks of the AArch64 target, as worker/ir/target.h describes them.
// docs/aarch64.md lists every sequence that they insert.
#pragma once

#include "worker/aarch64/decode.h"
#include "worker/ir/target.h"

extern const struct call_hooks a64_call_hooks;
extern const struct step_hooks a64_step_hooks;

// The instruction as its own function has it, with its neighbours, even if this one has inlined it.
static inline const struct instruction *a64_at_home(const struct function *function,
                                                    const struct instruction *instruction,
                                                    struct function **home) {
  *home = body_of(function, instruction)->source;
  return &(*home)->instructions.items[instruction_at(*home, instruction->address)];
}

static inline uint32_t a64_word_at(const struct function *function, uint32_t instruction) {
  return a64_word(code_of(function, &function->instructions.items[instruction]));
}

static inline bool a64_has_far_copy(const struct function *function) {
  return a64_is_far(&function->input->image, function->recipe->growth_percent);
}

// references.c
void a64_find_references(const struct scanned_region *region);
uint64_t a64_complete_page(struct bytes code, const struct instruction *page);
// What the register of the movk at `address` holds afterwards. False if no movz is seen to start
// it.
bool a64_built_number(const struct input *input, uint64_t address, uint64_t *number);
void a64_find_possible_references(struct bytes code, uint64_t address, struct scan *scan);

// dispatch.c
bool a64_match_dispatch(struct function *function, uint32_t jump, struct dispatch *dispatch);
bool a64_accept_dispatch(struct function *function, struct dispatch *dispatch);
void a64_emit_dispatch(struct assembler *assembler, const struct dispatch *dispatch,
                       uint32_t instruction);

// values.c
bool a64_jumps_to_pointer(struct function *function, uint32_t jump);

// emit.c
void a64_emit_instruction(struct assembler *assembler, const struct instruction *instruction);
void a64_emit_counter(struct assembler *assembler, uint32_t offset, register_set scratch);
void a64_emit_address(struct assembler *assembler, unsigned number, uint64_t address);
void a64_emit_number(struct assembler *assembler, unsigned number, int32_t value);
void a64_emit_landing_marker(struct assembler *assembler);

// errata.c
const uint8_t *a64_undo_veneers(const struct function *function);
// Comes before a multiply-accumulate, and keeps it from following a load or store.
void a64_protect_accumulation(struct assembler *assembler, const struct instruction *instruction);

// linkage.c
uint64_t a64_slot_of_plain_stub(const struct input *input, uint64_t address);
// Loads a slot of the GOT into a register, by way of x16.
void a64_emit_slot_load(struct assembler *assembler, unsigned number, uint64_t slot);
void a64_emit_call(struct assembler *assembler, const struct instruction *call);
bool a64_needs_veneer(const struct assembler *assembler, uint64_t destination);
bool a64_bypass_stub(struct assembler *assembler, const struct instruction *transfer);

// branches.c
uint32_t a64_branch_size(const struct branch *branch);
void a64_write_branch(const struct branch *branch, uint32_t size, uint8_t *code,
                      struct fixup *fixup);
void a64_write_nops(uint8_t *code, size_t size);

// hash.c
struct instruction_hash a64_hash_instruction(const struct image *image, const uint8_t *code,
                                             const struct instruction *instruction);
