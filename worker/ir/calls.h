// What an architecture provides for inlining, and for guessing where indirect transfers go.
#pragma once

#include "worker/ir/assembler.h"

struct call_hooks {
  // What only a real call sets up: the stack pointer, and any link register. An instruction that
  // uses one of them is not inlined.
  register_set frame_registers;

  // Whether the return does nothing but go back to the caller.
  bool (*is_plain_return)(const struct function *function, const struct instruction *instruction);
  // Whether an indirect call or jump is of a form that can be guessed.
  bool (*is_plain_transfer)(const struct function *function, const struct instruction *transfer);
  // Whether a comparison of its index can stand in for the whole dispatch. May be NULL.
  bool (*may_guess_case)(const struct dispatch *dispatch);

  // Keeps a majority vote among the targets of `transfer`, in the two counters at `offset`: the
  // candidate, as the transfer's address less the target, and its lead. It overwrites the flags,
  // and may move the stack pointer meanwhile.
  void (*emit_tally)(struct assembler *assembler, const struct instruction *transfer,
                     uint32_t offset);
  // Goes to `miss` unless `transfer` would go to the function at `guess`, or for a direct one,
  // unless its PLT stub would. It overwrites the flags, and what the call would. So a jump must be
  // inlined. It leaves register `borrowed` spoiled, unless that is NO_REGISTER.
  void (*emit_guess)(struct assembler *assembler, const struct instruction *transfer,
                     uint64_t guess, unsigned borrowed, struct destination miss);
  // The registers that a guess could borrow to be shorter, and the code that gives one its value
  // back after a miss. Both are NULL where a guess has free registers anyway.
  register_set (*registers_to_borrow)(const struct function *function,
                                      const struct instruction *transfer, uint64_t guess);
  void (*emit_reload)(struct assembler *assembler, unsigned borrowed);
  // The same for a PLT stub, in the register that `setter` is about to overwrite. That instruction
  // is part of the sequence, and keeps the flags. NULL where a guess has free registers anyway.
  void (*emit_early_guess)(struct assembler *assembler, const struct instruction *setter,
                           unsigned number, uint64_t stub, uint64_t guess, struct destination miss);
  // The test of a stub that has been called already, so that only what the stub overwrites is free.
  // It may move the stack pointer meanwhile.
  void (*emit_gate)(struct assembler *assembler, uint64_t stub, uint64_t guess,
                    struct destination miss);
  // Likewise, unless the dispatch would take entry `guess` of its table.
  void (*emit_case_guess)(struct assembler *assembler, const struct dispatch *dispatch,
                          uint64_t guess, struct destination miss);
  // A call to an address of the input, which if allowed may go around the PLT.
  void (*emit_call)(struct assembler *assembler, uint64_t callee, bool may_bypass);
  // A call to where the indirect jump goes.
  void (*emit_call_for_jump)(struct assembler *assembler, const struct instruction *jump);
};
