// What linking needs to know of an architecture.
#pragma once

#include "common/arch/architectures.h"
#include "common/elf/image.h"
#include "common/model/fragment.h"

struct link_target {
  uint16_t machine;
  uint32_t instruction_alignment;
  // Up to this size, an entry's patch has no instruction where the original's frame has changed.
  uint32_t longest_neutral_patch;
  struct bytes runtime;    // The code of worker/runtime. Empty if the build had no compiler for it.
  struct bytes index_code; // Likewise for worker/runtime/index...
  struct bytes index_frames; // ...and its .eh_frame.

  // Fits a copy of this table to one image, or gives a reason for refusing it. May be NULL.
  bool (*adapt)(struct link_target *target, const struct image *image, const struct recipe *recipe,
                struct arena *arena, struct error *reason);

  // Stores `value` in `field`, which is at `address`, for a kind from FIXUP_FIRST_OF_TARGET on.
  // False if it does not reach.
  bool (*apply_fixup)(const struct fixup *fixup, uint8_t *field, uint64_t address, uint64_t value);

  // Writes what replaces the `original` bytes at `address`, at most `room` of them, so that they
  // lead to `copy`. Returns the size, or zero if nothing fits or reaches.
  size_t (*patch_entry)(const uint8_t *original, uint64_t address, size_t room, uint64_t copy,
                        uint8_t *patch);

  // Writes the instruction at `address`, which forms an address, so that it forms `target`.
  // Returns the size, or zero if it does not reach. NULL if workers never ask for it.
  size_t (*patch_address)(const uint8_t *original, uint64_t address, uint64_t target,
                          uint8_t *patch);

  // The same for a direct call or jump. Zero also for an unusual form.
  size_t (*patch_call)(const uint8_t *original, uint64_t address, uint64_t target, uint8_t *patch);

  // Appends the stub for a question, whose instructions are at `original`, to `code`, which starts
  // at the address `start`. NULL if workers find no questions.
  void (*write_question_stub)(const struct processor_question *question, const uint8_t *original,
                              uint64_t start, uint64_t answer, struct buffer *code);
  uint32_t question_stub_size;

  // Fills gaps between functions with instructions that trap.
  void (*fill_with_traps)(uint8_t *code, size_t size);

  // Whether code may lie at `address` without meeting a processor erratum. NULL if it always may.
  bool (*may_place)(struct bytes code, uint64_t address);
};
DECLARE_PARTS(link_target) // With link_target_for().
