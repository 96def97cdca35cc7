// Linking for x86-64, where every fix-up is of a generic kind and everything is within reach.
#include "common/base/elf_numbers.h"
#include "coordinator/image/link/target.h"

enum {
  JMP_NEAR = 0xe9,
  JMP_SIZE = 5,
  CALL = 0xe8,
  CALL_SIZE = 5,
  LEA_SIZE = 7,
  INT3 = 0xcc,
};

// An endbr64 stays, since the old address may still be called through a pointer.
static size_t patch_entry(const uint8_t *original, uint64_t address, size_t room, uint64_t copy,
                          uint8_t *patch) {
  static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
  size_t kept =
      room >= sizeof endbr64 && !memcmp(original, endbr64, sizeof endbr64) ? sizeof endbr64 : 0;
  uint64_t distance = copy - (address + kept + JMP_SIZE);
  if (room < kept + JMP_SIZE || !fits_signed((int64_t)distance, 32))
    return 0;
  memcpy(patch, original, kept);
  patch[kept] = JMP_NEAR;
  store_le(patch + kept + 1, distance, sizeof(uint32_t));
  return kept + JMP_SIZE;
}

static size_t patch_address(const uint8_t *original, uint64_t address, uint64_t target,
                            uint8_t *patch) {
  uint64_t distance = target - (address + LEA_SIZE);
  memcpy(patch, original, LEA_SIZE);
  store_le(patch + LEA_SIZE - sizeof(uint32_t), distance, sizeof(uint32_t));
  return fits_signed((int64_t)distance, 32) ? LEA_SIZE : 0;
}

static size_t patch_call(const uint8_t *original, uint64_t address, uint64_t target,
                         uint8_t *patch) {
  uint64_t distance = target - (address + CALL_SIZE);
  patch[0] = original[0];
  store_le(patch + 1, distance, sizeof(uint32_t));
  bool is_near = original[0] == CALL || original[0] == JMP_NEAR;
  return is_near && fits_signed((int64_t)distance, 32) ? CALL_SIZE : 0;
}

static void fill_with_traps(uint8_t *code, size_t size) {
  memset(code, INT3, size);
}

// The last byte of each is not a part of it.
static const uint8_t runtime[] = {
#include "coordinator/image/link/runtime/x86_64.inc"
    0};
static const uint8_t index_code[] = {
#include "coordinator/image/link/runtime/x86_64-index.inc"
    0};
static const uint8_t index_frames[] = {
#include "coordinator/image/link/runtime/x86_64-index-frames.inc"
    0};

const struct link_target x86_64_link_target = {
    .machine = EM_X86_64,
    .instruction_alignment = 1,
    .longest_neutral_patch = LONGEST_PATCH, // Only an endbr64 comes before the jump.
    .runtime = {runtime, sizeof runtime - 1},
    .index_code = {index_code, sizeof index_code - 1},
    .index_frames = {index_frames, sizeof index_frames - 1},
    .patch_entry = patch_entry,
    .patch_address = patch_address,
    .patch_call = patch_call,
    .fill_with_traps = fill_with_traps,
};
