// The hooks of x86_64_target, and what their files share. See worker/ir/target.h.
#pragma once

#include "worker/ir/target.h"
#include "worker/x86_64/decode.h"

enum x86_opcode {
  OP_ADD_TO_RM = 0x01,
  OP_ADD_TO_REG = 0x03,
  OP_ESCAPE = 0x0f,
  OP_AND_EAX = 0x25,
  OP_SUB_FROM_REG = 0x2b,
  OP_CMP_RM_REG = 0x39,
  OP_CMP_AL = 0x3c,
  OP_CMP_EAX = 0x3d,
  OP_CMOV = 0x40, // After OP_ESCAPE.
  OP_PUSH = 0x50,
  OP_POP = 0x58,
  OP_MOVSXD = 0x63,
  OP_ADDRESS_SIZE = 0x67,
  OP_JCC_SHORT = 0x70,
  OP_JCC_NEAR = 0x80, // After OP_ESCAPE.
  OP_GROUP1_BYTE = 0x80,
  OP_GROUP1_IMM32 = 0x81,
  OP_GROUP1_IMM8 = 0x83,
  OP_MOV_TO_RM = 0x89,
  OP_MOV_TO_REG = 0x8b,
  OP_LEA = 0x8d,
  OP_CLTQ = 0x98,
  OP_PUSHF = 0x9c,
  OP_POPF = 0x9d,
  OP_MOVZX_BYTE = 0xb6, // After OP_ESCAPE.
  OP_MOVZX_WORD = 0xb7,
  OP_MOV_IMMEDIATE = 0xb8,
  OP_RETURN = 0xc3,
  OP_MOV_RM_IMMEDIATE = 0xc7, // And xbegin.
  OP_LOOPNE = 0xe0,
  OP_JRCXZ = 0xe3,
  OP_CALL = 0xe8,
  OP_JMP_NEAR = 0xe9,
  OP_JMP_SHORT = 0xeb,
  OP_LOCK = 0xf0,
  OP_GROUP5 = 0xff,
};

// The reg field of group opcodes.
enum {
  GROUP1_AND = 4,
  GROUP1_SUB = 5,
  GROUP1_CMP = 7,
  GROUP5_INC = 0,
  GROUP5_DEC = 1,
  GROUP5_CALL = 2,
  GROUP5_JMP = 4,
};

enum x86_condition {
  IF_BELOW = 2,
  IF_ABOVE_OR_EQUAL = 3,
  IF_EQUAL = 4,
  IF_NOT_EQUAL = 5,
  IF_BELOW_OR_EQUAL = 6,
};

// The slots of dispatch.registers.
enum {
  TABLE_REGISTER, // X86_NO_REGISTER if the load has an absolute address.
  INDEX_REGISTER,
  LOADED_REGISTER, // X86_NO_REGISTER if the jump itself is the load.
};

static inline struct x86_form x86_form_at(const struct function *function, uint32_t index) {
  const struct instruction *instruction = &function->instructions.items[index];
  struct x86_form form;
  x86_form_of(code_of(function, instruction), instruction, &form);
  return form;
}

static inline bool x86_is(const struct x86_form *form, enum x86_opcode opcode) {
  return form->map == MAP_ONE_BYTE && form->opcode == opcode;
}

// references.c
void x86_find_table_targets(const struct scanned_region *region);
void x86_find_references(const struct scanned_region *region);
void x86_find_possible_references(struct bytes code, uint64_t address, struct scan *scan);

// tables.c and bounds.c
bool x86_match_dispatch(struct function *function, uint32_t jump, struct dispatch *dispatch);
bool x86_accept_dispatch(struct function *function, struct dispatch *dispatch);
bool x86_jumps_to_pointer(struct function *function, uint32_t jump);
// Sets `limit` and `expected` from what precedes the dispatch's load.
void x86_find_bound(struct function *function, struct dispatch *dispatch);

// emit.c
void x86_emit_instruction(struct assembler *assembler, const struct instruction *instruction);
void x86_emit_dispatch(struct assembler *assembler, const struct dispatch *dispatch,
                       uint32_t instruction);
void x86_emit_counter(struct assembler *assembler, uint32_t offset, register_set scratch);
void x86_emit_address(struct assembler *assembler, unsigned number, uint64_t address);
void x86_emit_number(struct assembler *assembler, unsigned number, int32_t value);
void x86_emit_landing_marker(struct assembler *assembler);

// steps.c
extern const struct step_hooks x86_step_hooks;

// calls.c
extern const struct call_hooks x86_call_hooks;

// large_model.c
uint64_t x86_address_from_got(struct input *input, const uint8_t *code,
                              const struct instruction *instruction);

// linkage.c
uint64_t x86_slot_of_plain_stub(const struct input *input, uint64_t address);
bool x86_bypass_stub(struct assembler *assembler, const struct instruction *transfer);

// branches.c
bool x86_passes_carry(const uint8_t *setter_code, const struct instruction *setter,
                      const uint8_t *reader_code, const struct instruction *reader);
bool x86_uses_kept_flag(const uint8_t *code, const struct instruction *instruction);
bool x86_tests_fresh_flags(const uint8_t *code, const struct instruction *before,
                           const struct instruction *branch);
uint32_t x86_branch_size(const struct branch *branch);
void x86_write_branch(const struct branch *branch, uint32_t size, uint8_t *code,
                      struct fixup *fixup);
void x86_write_nops(uint8_t *code, size_t size);

// questions.c
bool x86_match_question(struct bytes code, struct processor_question *question);

// hash.c
struct instruction_hash x86_hash_instruction(const struct image *image, const uint8_t *code,
                                             const struct instruction *instruction);
