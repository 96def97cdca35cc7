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
  QUESTION_STUB_SIZE = 96,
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

// An instruction of a stub that ends with the distance to `target`, but for `later` more bytes.
static void add_aimed(struct buffer *code, uint64_t start, const char *opcode, uint64_t target,
                      size_t later) {
  buffer_append(code, opcode, strlen(opcode));
  buffer_integer(code, target - (start + code->size + sizeof(uint32_t) + later), sizeof(uint32_t));
}

// It touches only what cpuid overwrites: neither the stack nor, unless the original does, the
// flags. Other threads see the words of an answer before its mark, since x86 keeps stores in order.
static void write_question_stub(const struct processor_question *question, const uint8_t *original,
                                uint64_t start, uint64_t answer, struct buffer *code) {
  static const char *const loads[] = {"\x8b\x05", "\x8b\x1d", "\x8b\x0d", "\x8b\x15"}; // eax to edx
  static const char *const stores[] = {"\x89\x05", "\x89\x1d", "\x89\x0d", "\x89\x15"};
  static const char clear_ecx[] = "\x31\xc9";
  size_t end = code->size + QUESTION_STUB_SIZE;
  uint64_t is_known = answer + offsetof(struct processor_answer, is_known);
  uint64_t words = answer + offsetof(struct processor_answer, words);
  buffer_append(code, memcmp(original + JMP_SIZE, clear_ecx, 2) ? "\x66\x90" : clear_ecx, 2);
  add_aimed(code, start, stores[0], answer + offsetof(struct processor_answer, scratch), 0);
  add_aimed(code, start, "\x8b\x0d", is_known, 0); // mov is_known, %ecx
  buffer_append(code, "\xe3\x1d", 2);              // jrcxz past the next jump
  for (size_t i = 0; i < COUNT_OF(loads); i++)
    add_aimed(code, start, loads[i], words + i * sizeof(uint32_t), 0);
  add_aimed(code, start, "\xe9", question->address + question->size, 0);
  add_aimed(code, start, loads[0], answer + offsetof(struct processor_answer, number), 0);
  buffer_append(code, "\x0f\xa2", 2); // cpuid
  for (size_t i = 0; i < COUNT_OF(stores); i++)
    add_aimed(code, start, stores[i], words + i * sizeof(uint32_t), 0);
  add_aimed(code, start, "\xc6\x05", is_known, 1); // movb $1, is_known
  buffer_integer(code, 1, 1);
  add_aimed(code, start, "\xe9", question->address + question->size, 0);
  while (code->size < end)
    buffer_integer(code, INT3, 1);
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
    .write_question_stub = write_question_stub,
    .question_stub_size = QUESTION_STUB_SIZE,
    .fill_with_traps = fill_with_traps,
};
