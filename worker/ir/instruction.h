// Instructions as the generic passes see them: a few neutral kinds, and at most one address.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum instruction_kind {
  KIND_PLAIN,
  KIND_NOP, // Padding, which may be dropped. Hints and landing markers are KIND_PLAIN.
  KIND_CALL,
  KIND_INDIRECT_CALL,
  // The following kinds end a block.
  KIND_BRANCH, // Conditional.
  KIND_JUMP,
  KIND_INDIRECT_JUMP,
  KIND_RETURN,
  KIND_TRAP,    // Meant to fault, but a handler or a debugger may resume after it.
  KIND_INVALID, // The smallest unit of bytes that are no instruction, or cannot be moved.
};

// What `target` means for kinds other than direct calls, branches and jumps.
enum operand_use {
  USE_NONE,
  USE_ADDRESS, // PC-relative, put in a register.
  USE_PAGE,    // The same, but only its page.
  USE_MEMORY,  // PC-relative, and accessed.
};

enum {
  IS_LANDING_MARKER = 1,  // An indirect branch may have to land on it: endbr64, bti, paciasp.
  IS_ONE_WAY = 2,         // A branch whose condition has no opposite.
  IS_EXCLUSIVE_LOAD = 4,  // Nothing may be inserted from here...
  IS_EXCLUSIVE_STORE = 8, // ...to here.
  IS_STACK_CHECK = 16,    // Reads the limit of a split stack.
  IS_SYSTEM_CALL = 32,
};

#define BODY_BITS 12
#define MOST_BODIES (1U << BODY_BITS)

struct instruction {
  uint64_t address;
  uint64_t target;
  uint8_t size;
  uint8_t kind;
  uint8_t use;
  uint8_t flags;
  // For architectures whose fields move: where the field that gives `target` starts, or without
  // one a 32-bit displacement, and where an immediate of 32 bits or more does. Zero for none.
  uint8_t displacement;
  uint8_t immediate;
  bool is_delicate : 1; // Its copy may depend on its neighbours, so only the target may emit it.
  bool is_marker : 1;   // A call or return that inlining removed, and whose copy is a nop.
  uint16_t body : BODY_BITS; // Zero, unless it is inlined from another function.
};

// One bit for each general register, by its number in instructions, and one for the flags.
typedef uint64_t register_set;
#define FLAGS_REGISTER 63
#define REGISTER_BIT(number) ((register_set)1 << (number))
#define ALL_REGISTERS (~(register_set)0)

// The instruction's own effects: for a call, not the callee's.
struct effects {
  register_set reads;  // Every register whose value may matter. Not those of `xor eax, eax`.
  register_set writes; // Every register that may change, even in part.
  register_set kills;  // Only registers that are surely overwritten whole.
};

static inline bool ends_block(const struct instruction *instruction) {
  return instruction->kind >= KIND_BRANCH;
}

static inline bool is_call(const struct instruction *instruction) {
  return instruction->kind == KIND_CALL || instruction->kind == KIND_INDIRECT_CALL;
}

static inline bool is_direct_branch(const struct instruction *instruction) {
  return instruction->kind == KIND_BRANCH || instruction->kind == KIND_JUMP;
}

// A call or an unconditional jump to a known address.
static inline bool is_direct_transfer(const struct instruction *instruction) {
  return instruction->kind == KIND_CALL || instruction->kind == KIND_JUMP;
}
