// A stub that stands for `mov $LEAF, %eax; cpuid` (common/model/questions.h) must be this very
// code, with an answer of that leaf's own that starts as unknown.
#include <string.h>

#include "common/model/questions.h"
#include "worker/verify/check.h"
#include "worker/verify/x86_64.h"

#define CLEAR_ECX "\x31\xc9"
#define CPUID "\x0f\xa2"

enum {
  MOVE_SIZE = 5,
  WORD = sizeof(uint32_t),
  NUMBER = offsetof(struct processor_answer, number),
  SCRATCH = offsetof(struct processor_answer, scratch),
  IS_KNOWN = offsetof(struct processor_answer, is_known),
  WORDS = offsetof(struct processor_answer, words),
};

struct stub_reader {
  struct check *check;
  uint64_t address;
  bool agrees;
};

static bool starts_with(const struct decoded *decoded, const char *bytes) {
  return decoded->is.kind != KIND_INVALID && decoded->is.size >= strlen(bytes) &&
         !memcmp(decoded->code, bytes, strlen(bytes));
}

static struct decoded expect(struct stub_reader *reader, const char *opcode) {
  struct decoded decoded = decode_new(reader->check, reader->address);
  reader->agrees &= starts_with(&decoded, opcode);
  reader->address = after(&decoded);
  return decoded;
}

static void expect_target(struct stub_reader *reader, const char *opcode, uint64_t target) {
  uint64_t actual = expect(reader, opcode).is.target;
  reader->agrees &= actual == target;
}

// Returns the address of the answer, or zero.
static uint64_t read_stub(struct stub_reader *reader, uint64_t next) {
  static const char *const loads[] = {"\x8b\x05", "\x8b\x1d", "\x8b\x0d", "\x8b\x15"};
  static const char *const stores[] = {"\x89\x05", "\x89\x1d", "\x89\x0d", "\x89\x15"};
  uint64_t answer = expect(reader, stores[0]).is.target - SCRATCH;
  expect_target(reader, "\x8b\x0d", answer + IS_KNOWN);
  uint64_t if_unknown = expect(reader, "\xe3").is.target; // jrcxz, which spares the flags.
  for (size_t i = 0; i < COUNT_OF(loads); i++)
    expect_target(reader, loads[i], answer + WORDS + i * WORD);
  expect_target(reader, "\xe9", next);
  reader->agrees &= reader->address == if_unknown;
  expect_target(reader, "\x8b\x05", answer + NUMBER);
  expect(reader, CPUID);
  for (size_t i = 0; i < COUNT_OF(stores); i++)
    expect_target(reader, stores[i], answer + WORDS + i * WORD);
  expect_target(reader, "\xc6\x05", answer + IS_KNOWN);
  expect_target(reader, "\xe9", next);
  return reader->agrees ? answer : 0;
}

static bool awaits_answer(const struct image *output, uint64_t address, uint32_t leaf) {
  const struct section *answers = image_section_named(output, ANSWERS_SECTION);
  const Elf64_Phdr *segment = image_load_at(output, address);
  if (!answers || !segment || segment->p_flags != (PF_R | PF_W))
    return false;
  uint64_t offset = address - answers->header.sh_addr;
  const struct processor_answer fresh = {.number = leaf};
  return offset % sizeof fresh == 0 && offset / sizeof fresh < answers->bytes.size / sizeof fresh &&
         !memcmp(answers->bytes.data + offset, &fresh, sizeof fresh);
}

// Stubs always ask with zero in %ecx. Leaves from 0x80000000 to 0x80000008 ignore that register.
uint64_t x86_64_check_question(struct check *check, uint64_t address, uint64_t stub) {
  struct decoded move = decode_old(check, address);
  struct decoded asking = decode_old(check, after(&move));
  bool clears_ecx = starts_with(&asking, CLEAR_ECX);
  if (clears_ecx)
    asking = decode_old(check, after(&asking));
  if (!starts_with(&move, "\xb8") || move.is.size != MOVE_SIZE || !starts_with(&asking, CPUID))
    return 0;
  uint32_t leaf = (uint32_t)load_le(move.code + 1, sizeof leaf);
  struct stub_reader reader = {check, stub, clears_ecx || leaf - 0x80000000 <= 8};
  expect(&reader, clears_ecx ? CLEAR_ECX : "\x66\x90");
  uint64_t answer = read_stub(&reader, after(&asking));
  return answer && awaits_answer(&check->verifier->output.image, answer, leaf) ? reader.address : 0;
}
