// Parts of inserted sequences.
#pragma once

#include "worker/aarch64/target.h"

// Those that inserted code may use. The rest serve the platform, the callers and the unwinder.
#define A64_TEMPORARIES (REGISTER_BIT(A64_IP1 + 1) - 1)

#define A64_LOAD 0xf9400000U    // ldr xT, [xN]
#define A64_STORE 0xf9000000U   // str xT, [xN]
#define A64_COMPARE 0xeb00001fU // cmp xN, xM
#define A64_INCREMENT (A64_ADD_IMMEDIATE | 1 << 10)

void a64_emit(struct assembler *assembler, uint32_t word);

// With a fix-up of `kind` on it.
void a64_emit_aimed(struct assembler *assembler, uint32_t word, uint8_t kind, struct fixup fixup);

// On CONDITION_NE or CONDITION_HS.
void a64_emit_branch(struct assembler *assembler, enum a64_condition condition,
                     struct destination destination);

// `adrp; add`, for `target` under a fix-up's `base`.
void a64_emit_pair(struct assembler *assembler, unsigned number, uint8_t base, uint64_t target);

// Registers for a sequence. Those that are not free wait on the stack, where the ABI lets nothing
// live below the stack pointer.
struct loan {
  unsigned numbers[3];
  unsigned count;
  unsigned free_count; // These come first.
};

// Takes `count` registers that are not `reserved`, `available` ones first. False, with nothing
// emitted, if some would have to be saved and the stack may not move.
bool a64_borrow(struct assembler *assembler, unsigned count, register_set available,
                register_set reserved, struct loan *loan);
void a64_give_back(struct assembler *assembler, const struct loan *loan);
