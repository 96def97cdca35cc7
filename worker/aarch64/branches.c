// A conditional branch reaches 1 MiB, or 32 KiB if it tests a bit. One that must go further hops,
// on the opposite condition, over a `b`, which reaches 128 MiB.
#include "worker/aarch64/target.h"

enum {
  JUMP_REACH = 26,
  TESTS_NONZERO = 1 << 24, // Makes cbnz of cbz, and tbnz of tbz.
};

static bool reaches(int64_t distance, unsigned bits) {
  return fits_signed(distance / A64_SIZE, bits);
}

static uint32_t with_distance(uint32_t word, int64_t distance, unsigned bits, unsigned low) {
  uint32_t mask = ((1U << bits) - 1) << low;
  return (word & ~mask) | ((uint32_t)(distance / A64_SIZE) << low & mask);
}

uint32_t a64_branch_size(const struct branch *branch) {
  if (branch->is_near && !reaches(branch->distance, JUMP_REACH - 1))
    return 0;
  if (!branch->condition)
    return branch->has_veneer ? A64_VENEER_SIZE : A64_SIZE;
  unsigned bits = a64_condition_reach(a64_word(branch->condition));
  return branch->is_near && reaches(branch->distance, bits) ? A64_SIZE : 2 * A64_SIZE;
}

void a64_write_branch(const struct branch *branch, uint32_t size, uint8_t *code,
                      struct fixup *fixup) {
  if (branch->has_veneer) {
    a64_write_veneer(code, false);
    fixup->kind = FIXUP_A64_FAR;
    return;
  }
  uint32_t last = size - A64_SIZE;
  if (branch->condition) {
    uint32_t word = a64_word(branch->condition);
    bool hops = size > A64_SIZE;
    if (branch->inverted != hops)
      word ^= a64_branches_on_flags(word) ? 1 : TESTS_NONZERO;
    word = with_distance(word, hops ? size : branch->distance, a64_condition_reach(word), 5);
    store_le(code, word, A64_SIZE);
    if (!hops)
      return;
  }
  int64_t distance = branch->is_near ? branch->distance - last : 0;
  store_le(code + last, with_distance(A64_B, distance, JUMP_REACH, 0), A64_SIZE);
  fixup->kind = FIXUP_A64_BRANCH;
  fixup->offset = last;
}

void a64_write_nops(uint8_t *code, size_t size) {
  for (size_t at = 0; at < size; at += A64_SIZE)
    store_le(code + at, A64_NOP, A64_SIZE);
}
