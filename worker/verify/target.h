// What the verifier needs of an architecture: the meaning of the few instructions that bfarm
// writes itself, in neutral terms. It shares only the decoders with the code that it checks.
#pragma once

#include "common/arch/architectures.h"
#include "worker/ir/disassembler.h"
#include "worker/ir/instruction.h"

// Registers are numbered as in instructions, below this. The next two are no general registers.
#define GENERAL_REGISTERS 32
#define MEANING_FLAGS GENERAL_REGISTERS
#define MEANING_NO_REGISTER UINT8_MAX

// Kinds that take an address add `value` to register `first`, or have `value` alone.
enum meaning_kind {
  MEANS_UNKNOWN,
  MEANS_NOTHING,   // A nop, or a landing marker that has no other effect.
  MEANS_ADDRESS,   // result = address
  MEANS_NUMBER,    // result = value, wherever the image is loaded.
  MEANS_LOAD,      // result = the 64 bits at the address
  MEANS_STORE,     // The 64 bits at the address = second; `result` gets a status.
  MEANS_INCREMENT, // Of the 64 bits at the address. It changes the flags.
  MEANS_PUSH,      // Of `first` and `second`, in `value` bytes.
  MEANS_POP,
  MEANS_COMPARE,    // `first` with `second`, or with `value`, in `size` bytes.
  MEANS_TABLE_LOAD, // result = `size` bytes at the address + second * size. Without one, a jump.
  MEANS_SUM,        // result = first + (the low `size` bytes of second, extended, << value)
  MEANS_BRANCH,     // To `value`, on `condition`.
  MEANS_JUMP,       // To the address; with `is_indirect`, to what is stored there.
  MEANS_CALL,       // Likewise.
};

// The conditions that guards test.
enum meaning_condition {
  WHEN_OTHER,
  WHEN_EQUAL,
  WHEN_NOT_EQUAL,
  WHEN_BELOW, // Unsigned.
  WHEN_NOT_BELOW,
};

struct meaning {
  enum meaning_kind kind;
  enum meaning_condition condition;
  uint64_t value;
  uint8_t result;
  uint8_t first;
  uint8_t second;
  uint8_t size;
  uint8_t result_size; // Of a table load: the bytes that it extends the entry to.
  uint8_t index_size;  // Of a table load: the bytes of `second` that count.
  bool is_signed;
  bool is_index_signed;
  bool is_indirect;
};

// A decoded instruction and its bytes.
struct decoded {
  struct instruction is;
  const uint8_t *code;
};

enum branch_relation {
  BRANCHES_DIFFER,
  BRANCHES_AGREE,
  BRANCHES_OPPOSE,
};

struct call_matchers;
struct check;

struct verify_target {
  uint16_t machine;
  struct disassembler disassembler; // Not yet started.
  uint8_t stack_register;
  uint8_t red_zone;
  register_set linkage_scratch; // What the ABI lets a veneer overwrite on the way to a function.
  register_set link_register;

  void (*decode)(struct bytes code, uint64_t address, struct instruction *instruction);
  void (*effects)(struct disassembler *disassembler, const uint8_t *code,
                  const struct instruction *instruction, struct effects *effects);
  // Tried first, for effects that are quicker to work out than to look up. May be NULL.
  bool (*quick_effects)(const uint8_t *code, const struct instruction *instruction,
                        struct effects *effects);
  // Fills in a meaning that has no registers yet, or leaves it unknown.
  void (*lift)(const struct decoded *decoded, struct meaning *meaning);
  // Whether `copy` has the bytes of `original`, which has a target, but for the distance to that.
  bool (*same_but_distance)(const struct decoded *original, const uint8_t *copy);
  enum branch_relation (*relate_branches)(const struct decoded *original,
                                          const struct decoded *copy);
  // If `copy` is the PC-relative load `original`, but from the address in a register: that
  // register, and in `*result` the general one that both fill, if any. NULL if none is replaced.
  uint8_t (*match_literal_load)(const struct decoded *original, const struct decoded *copy,
                                uint8_t *result);
  // Whether a linker may have moved `moved` to a veneer, and left `jump` in its place. May be NULL.
  bool (*may_be_moved)(const struct decoded *jump, const struct decoded *moved);
  // Where the code at `stub` ends, if it does what the question to the processor at `address` does,
  // and goes on after that. Otherwise zero. NULL if there are no questions.
  uint64_t (*check_question)(struct check *check, uint64_t address, uint64_t stub);
  const struct call_matchers *calls;
};
DECLARE_PARTS(verify_target) // With verify_target_for().
