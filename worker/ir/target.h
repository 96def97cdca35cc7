// An architecture, as the worker's generic passes see it: a few facts, and hooks.
// A hook that finds that it cannot do its job calls skip_function().
#pragma once

#include "common/arch/architectures.h"
#include "worker/ir/assembler.h"
#include "worker/ir/steps.h"

// What skimming says of each byte: that it is the last of an instruction, or anything higher.
enum {
  SKIM_DULL,
  SKIM_NOTABLE, // It has a target, displacement or immediate, or is an indirect jump or syscall.
  SKIM_INSIDE,
};

// One region being scanned for references. It has instructions, but no graph. If it was skimmed,
// branches within it and dull instructions are left out, but for the first and the last.
struct scanned_region {
  struct input *input;
  const struct instruction *instructions;
  size_t count;
  const uint8_t *code;
  struct scan *scan;
};

static inline const uint8_t *code_in(const struct scanned_region *region,
                                     const struct instruction *instruction) {
  return region->code + (instruction->address - region->instructions->address);
}

static inline struct region scanned_extent(const struct scanned_region *scanned) {
  uint64_t start = scanned->instructions->address;
  uint64_t end = end_of(&scanned->instructions[scanned->count - 1]);
  return (struct region){start, (uint32_t)(end - start), SKIP_NONE};
}

// Records a reference. Those that do not land in code are dropped.
void scan_note(struct scan *scan, enum reference_kind kind, uint64_t source, uint64_t target);
// Whether the address surely lies past the first byte of one of the region's instructions.
bool scan_is_inside_instruction(const struct scan *scan, uint64_t address);

// For fingerprints. Neither part depends on where the instruction or its target lies.
struct instruction_hash {
  uint64_t exact;
  uint32_t shape; // Of the operation alone.
};

struct target {
  uint16_t machine;
  struct disassembler disassembler; // Not yet started.
  uint8_t instruction_alignment;
  uint8_t patch_size; // Of a jump from an old entry to its copy, after any marker.
  bool needs_detours; // Conditional branches cannot reach beyond their piece.
  uint8_t
      patchable_address_size;  // Of the USE_ADDRESS instructions that linking can re-aim, if any.
  register_set call_clobbered; // By the ABI, flags included.
  register_set veneer_scratch; // What a jump to a far function overwrites.
  uint8_t number_bits;         // Of the signed numbers that emit_number() takes.
  struct bytes signal_return;  // The code by which unwinders know a trampoline that has no CFI.
  struct bytes failed_stack_check; // What linkers put in place of a split stack's test.

  // The function's code, with the instructions that its linker moved to veneers back in their
  // places. May be NULL.
  const uint8_t *(*undo_veneers)(const struct function *function);

  // Reading. `code` is not empty.
  void (*decode)(struct bytes code, uint64_t address, struct instruction *instruction);
  void (*effects)(struct disassembler *disassembler, const uint8_t *code,
                  const struct instruction *instruction, struct effects *effects);
  // Whether the valid instruction that starts `code` is a move or integer arithmetic, of the kinds
  // with which compilers prepare a call. NULL if any is taken for that.
  bool (*may_prepare_call)(const uint8_t *code);
  // Tried first, for effects that are quicker to work out than to look up. May be NULL.
  bool (*quick_effects)(const uint8_t *code, const struct instruction *instruction,
                        struct effects *effects);
  // Whether a branch tests only flags that the instruction before it has set, although that one
  // keeps others. `code` starts with the earlier of the two. May be NULL.
  bool (*tests_fresh_flags)(const uint8_t *code, const struct instruction *before,
                            const struct instruction *branch);
  // Whether an instruction whose effects say that it may keep the flags also uses one. May be NULL.
  bool (*uses_kept_flag)(const uint8_t *code, const struct instruction *instruction);
  // Whether `setter` surely sets the carry, and `reader` reads no other flag. May be NULL.
  bool (*passes_carry)(const uint8_t *setter_code, const struct instruction *setter,
                       const uint8_t *reader_code, const struct instruction *reader);
  // Fills in a mark for each byte. False unless all is valid, and ordinary enough. May be NULL.
  bool (*skim)(struct bytes code, uint8_t *marks);
  // Notes the references that are not some instruction's `target` with USE_ADDRESS or USE_MEMORY:
  // absolute operands, and addresses built in two steps.
  void (*find_references)(const struct scanned_region *region);
  // Notes where its jump tables lead, if a patch could cover that. NULL if they never lead from one
  // section to another.
  void (*find_table_targets)(const struct scanned_region *region);
  // The address that the USE_PAGE instruction which starts `code` forms together with the only
  // instruction that uses it, or zero. NULL if there is no such use.
  uint64_t (*complete_page)(struct bytes code, const struct instruction *page);
  // Notes a REFERENCE_POSSIBLE for whatever in undecoded bytes could refer to code.
  void (*find_possible_references)(struct bytes code, uint64_t address, struct scan *scan);

  struct instruction_hash (*hash_instruction)(const struct image *image, const uint8_t *code,
                                              const struct instruction *instruction);

  // The slot of the GOT that the PLT stub at `address` jumps through, if a copy may do the same in
  // its place. Else zero.
  uint64_t (*slot_of_plain_stub)(const struct input *input, uint64_t address);

  // Whether `code` starts a question to the processor whose answer may be kept. Fills in all but
  // the address. May be NULL.
  bool (*match_question)(struct bytes code, struct processor_question *question);

  // Jump tables. match_dispatch is asked about each indirect jump whenever the graph has grown,
  // and its last answer counts.
  bool (*match_dispatch)(struct function *function, uint32_t jump, struct dispatch *dispatch);
  // Once `targets` is known: whether the dispatch can be emitted with the guards that it needs.
  // If it needs any, the flags are dead.
  bool (*accept_dispatch)(struct function *function, struct dispatch *dispatch);
  // Whether an indirect jump goes to a pointer just as it was loaded, with no arithmetic.
  bool (*jumps_to_pointer)(struct function *function, uint32_t jump);

  // Writing. The mark is set, with RUN_COPY, for any instruction but a direct branch or jump.
  void (*emit_instruction)(struct assembler *assembler, const struct instruction *instruction);
  // Offered each direct call, and jump out of the function, first: emits a way around the PLT if
  // it leads there, and says so.
  bool (*bypass_stub)(struct assembler *assembler, const struct instruction *transfer);
  // Called instead for each instruction from the dispatch's `load` to its `jump`.
  void (*emit_dispatch)(struct assembler *assembler, const struct dispatch *dispatch,
                        uint32_t instruction);
  // Adds one to the counter at `offset` in PIECE_COUNTERS. It may emit nothing if it must move the
  // stack and cannot.
  void (*emit_counter)(struct assembler *assembler, uint32_t offset, register_set scratch);
  // Puts an address of the input in a register, leaving the flags alone.
  void (*emit_address)(struct assembler *assembler, unsigned number, uint64_t address);
  // Likewise for a plain number.
  void (*emit_number)(struct assembler *assembler, unsigned number, int32_t value);
  // What any indirect branch may land on.
  void (*emit_landing_marker)(struct assembler *assembler);

  const struct step_hooks *steps;
  const struct call_hooks *calls;

  // Whether the copy may lie so far from the original that only veneers reach it. May be NULL.
  bool (*has_far_copy)(const struct function *function);
  // Whether a jump from here to an address of the input needs a longer form, which overwrites
  // registers as a linker's veneer does, and may have it. May be NULL.
  bool (*needs_veneer)(const struct assembler *assembler, uint64_t destination);
  // The least size that reaches, or zero if none does. It never falls as the distance grows.
  uint32_t (*branch_size)(const struct branch *branch);
  // Writes exactly `size` bytes, a size that branch_size gave for this distance or a longer one.
  // Unless the branch is near, sets the fix-up's kind, flags, addend, and offset within `code`.
  void (*write_branch)(const struct branch *branch, uint32_t size, uint8_t *code,
                       struct fixup *fixup);
  void (*write_nops)(uint8_t *code, size_t size);
};
DECLARE_PARTS(target) // With target_for().

static inline uint64_t input_address_from_got(struct input *input, const uint8_t *code,
                                              const struct instruction *instruction) {
  const struct step_hooks *hooks = input->target->steps;
  return instruction->immediate && hooks->address_from_got
             ? hooks->address_from_got(input, code, instruction)
             : 0;
}

// Only what must be is cleared, since this is done for every instruction of a walk.
static inline void input_list_steps(struct input *input, const uint8_t *code,
                                    const struct instruction *instruction, struct steps *steps) {
  steps->count = 0;
  steps->spoiled = 0;
  input->target->steps->list(input, code, instruction, steps);
}

// The same for a search that looks after control itself: only a plain instruction has steps.
static inline void input_list_plain_steps(struct input *input, const uint8_t *code,
                                          const struct instruction *instruction,
                                          struct steps *steps) {
  steps->count = 0;
  steps->spoiled = 0;
  if (instruction->kind == KIND_PLAIN)
    input_list_steps(input, code, instruction, steps);
}

#define PAGE_USE_REACH 12 // In instructions, from a page to the rest of its address.

// The first step that uses the page which an instruction forms, with the whole address as its
// offset. That is zero if there is none.
struct step input_use_of_page(struct input *input, const struct instruction *page);
