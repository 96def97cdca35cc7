// AArch64 decoding against capstone and known encodings, and the limits of branches and fix-ups.
// tests/e2e/aarch64/effects.sh checks register effects, by running instructions.
#include "coordinator/image/link/target.h"
#include "worker/aarch64/target.h"

#include <setjmp.h>
#include <stdarg.h>
#undef fail
#include <cmocka.h>

#define ADDRESS 0x7000000ff0
#define MEBIBYTE (INT64_C(1) << 20)

static struct instruction decoded(uint32_t word, uint64_t address) {
  struct instruction instruction;
  a64_decode((struct bytes){(const uint8_t *)&word, sizeof(word)}, address, &instruction);
  return instruction;
}

static enum instruction_kind kind_by_name(const cs_insn *expected) {
  arm64_cc condition = expected->detail->arm64.cc;
  switch (expected->id) {
  case ARM64_INS_B:
    return condition == ARM64_CC_INVALID || condition >= ARM64_CC_AL ? KIND_JUMP : KIND_BRANCH;
  case ARM64_INS_CBZ:
  case ARM64_INS_CBNZ:
  case ARM64_INS_TBZ:
  case ARM64_INS_TBNZ:
    return KIND_BRANCH;
  case ARM64_INS_BL:
    return KIND_CALL;
  default:
    return KIND_PLAIN;
  }
}

static void targets_agree_with_capstone(void **state) {
  (void)state;
  struct disassembler disassembler = {.architecture = CS_ARCH_ARM64, .mode = CS_MODE_ARM};
  uint64_t seed = 1;
  size_t with_target = 0;
  for (size_t round = 0; round < 200000; round++) {
    uint32_t word = (uint32_t)next_random(&seed);
    const cs_insn *expected =
        disassemble(&disassembler, (struct bytes){(const uint8_t *)&word, sizeof(word)}, ADDRESS);
    // Too rare to come up at random, system instructions and register branches are listed below.
    if (!expected || a64_field(word, 31, 26) == 0x35 || word >> 16 == 0)
      continue;
    struct instruction instruction = decoded(word, ADDRESS);
    assert_int_equal(instruction.kind, kind_by_name(expected));
    const cs_arm64 *detail = &expected->detail->arm64;
    bool is_literal = (expected->id == ARM64_INS_LDR || expected->id == ARM64_INS_LDRSW) &&
                      detail->operands[1].type == ARM64_OP_IMM;
    if (is_literal || expected->id == ARM64_INS_ADR || expected->id == ARM64_INS_ADRP ||
        instruction.kind != KIND_PLAIN) {
      assert_int_equal(instruction.target, detail->operands[detail->op_count - 1].imm);
      with_target++;
    } else if (expected->id != ARM64_INS_PRFM) {
      assert_int_equal(instruction.use, USE_NONE);
    }
  }
  assert_in_range(with_target, 10000, SIZE_MAX);
  disassembler_close(&disassembler);
}

static void knows_what_capstone_does_not(void **state) {
  (void)state;
  static const struct {
    uint32_t word;
    uint8_t kind;
    uint8_t flags;
  } cases[] = {
      {0xd65f03c0, KIND_RETURN, 0},                 // ret
      {0xd65f0fff, KIND_RETURN, 0},                 // retab
      {0xd71f0822, KIND_INDIRECT_JUMP, 0},          // braa x1, x2
      {0xd63f083f, KIND_INDIRECT_CALL, 0},          // blraaz x1
      {0x54000050, KIND_BRANCH, 0},                 // bc.eq
      {0xd503201f, KIND_NOP, 0},                    // nop
      {0xd503249f, KIND_PLAIN, IS_LANDING_MARKER},  // bti j
      {0xd503237f, KIND_PLAIN, IS_LANDING_MARKER},  // pacibsp
      {0xd50323bf, KIND_PLAIN, 0},                  // autiasp
      {0xd4000001, KIND_PLAIN, IS_SYSTEM_CALL},     // svc #0
      {0xd4207d00, KIND_TRAP, 0},                   // brk #1000
      {0x00000000, KIND_TRAP, 0},                   // udf #0
      {0xc87f8440, KIND_PLAIN, IS_EXCLUSIVE_LOAD},  // ldaxp x0, x1, [x2]
      {0x0801fc40, KIND_PLAIN, IS_EXCLUSIVE_STORE}, // stlxrb w1, w0, [x2]
      {0xd5033f5f, KIND_PLAIN, IS_EXCLUSIVE_STORE}, // clrex
      {0x4860fc82, KIND_PLAIN, 0},                  // caspal x0, x1, x2, x3, [x4]
      {0xc8dffc20, KIND_PLAIN, 0},                  // ldar x0, [x1]
      {0x043f57ff, KIND_PLAIN, 0},                  // addvl sp, sp, #-1
      {0xdac1a3fe, KIND_INVALID, 0},                // paciasppc
      {0x5500001f, KIND_INVALID, 0},                // retaasppc
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    struct instruction instruction = decoded(cases[i].word, ADDRESS);
    assert_int_equal(instruction.kind, cases[i].kind);
    assert_int_equal(instruction.flags, cases[i].flags);
  }
}

static void conditions_hop_only_beyond_their_reach(void **state) {
  (void)state;
  static const struct {
    uint32_t word;
    uint32_t opposite;
    int64_t reach;
  } cases[] = {{0x54000008, 0x54000009, MEBIBYTE},       // b.hi, b.ls
               {0xb4000003, 0xb5000003, MEBIBYTE},       // cbz, cbnz
               {0xb7f80003, 0xb6f80003, MEBIBYTE / 32}}; // tbnz, tbz
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    int64_t reach = cases[i].reach;
    const int64_t distances[] = {reach - A64_SIZE, -reach, reach, -reach - A64_SIZE};
    for (size_t j = 0; j < COUNT_OF(distances); j++) {
      struct branch branch = {
          .condition = (const uint8_t *)&cases[i].word, .is_near = true, .distance = distances[j]};
      uint32_t size = a64_branch_size(&branch);
      uint32_t words[2] = {0};
      size_t last = j >= 2;
      assert_int_equal(size, (last + 1) * A64_SIZE);
      a64_write_branch(&branch, size, (uint8_t *)words, &(struct fixup){0});
      assert_int_equal(decoded(words[last], ADDRESS + last * A64_SIZE).target,
                       ADDRESS + distances[j]);
      if (last)
        assert_int_equal(words[0], cases[i].opposite | 2 << 5);
    }
  }
}

static bool aim(uint32_t *words, uint8_t kind, int64_t distance) {
  return aarch64_link_target.apply_fixup(&(struct fixup){.kind = kind}, (uint8_t *)words, ADDRESS,
                                         (uint64_t)(ADDRESS + distance));
}

static void fixups_fail_beyond_their_reach(void **state) {
  (void)state;
  uint32_t word = A64_BL;
  assert_true(aim(&word, FIXUP_A64_BRANCH, -128 * MEBIBYTE));
  assert_int_equal(decoded(word, ADDRESS).target, ADDRESS - 128 * MEBIBYTE);
  assert_false(aim(&word, FIXUP_A64_BRANCH, 128 * MEBIBYTE));
  word = A64_ADRP;
  assert_true(aim(&word, FIXUP_A64_PAGE, -4096 * MEBIBYTE));
  assert_int_equal(decoded(word, ADDRESS).target, (ADDRESS & ~0xfff) - 4096 * MEBIBYTE);
  assert_false(aim(&word, FIXUP_A64_PAGE, 4096 * MEBIBYTE));
}

static void veneers_become_branches_where_those_reach(void **state) {
  (void)state;
  uint32_t words[3];
  a64_write_veneer((uint8_t *)words, true);
  assert_true(aim(words, FIXUP_A64_FAR, 200 * MEBIBYTE));
  assert_int_equal(decoded(words[0], ADDRESS).target + a64_immediate_12(words[1]),
                   ADDRESS + 200 * MEBIBYTE);
  assert_int_equal(words[2], 0xd63f03c0); // blr x30
  assert_true(aim(words, FIXUP_A64_FAR, 16));
  assert_memory_equal(words, ((uint32_t[]){A64_NOP, A64_NOP, A64_BL | 2}), sizeof(words));
}

static void old_entries_land_but_do_not_sign(void **state) {
  (void)state;
  const uint32_t original = A64_PACIBSP;
  uint32_t patch[LONGEST_PATCH / A64_SIZE];
  __typeof__(aarch64_link_target.patch_entry) patch_entry = aarch64_link_target.patch_entry;
  const uint8_t *code = (const uint8_t *)&original;
  assert_int_equal(patch_entry(code, ADDRESS, 8, ADDRESS + 16, (uint8_t *)patch), 8);
  assert_memory_equal(patch, ((uint32_t[]){A64_BTI_C, A64_B | 3}), 8);
  assert_int_equal(patch_entry(code, ADDRESS, 4, ADDRESS + 16, (uint8_t *)patch), 0);
}

static void erratum_forbids_two_places_in_a_page(void **state) {
  (void)state;
  // adrp x1; str x2, [sp]; add x0, x0, #1; ldr x3, [x1]
  const uint32_t words[] = {0x90000001, 0xf90003e2, 0x91000400, 0xf9400023};
  struct bytes code = {(const uint8_t *)words, sizeof(words)};
  for (uint64_t offset = 0; offset < A64_PAGE; offset += A64_SIZE)
    assert_int_equal(aarch64_link_target.may_place(code, 0x10000 + offset), offset < 0xff8);
}

// A register is free before an instruction that kills it and does not read it.
static void partial_writes_free_nothing(void **state) {
  (void)state;
  static const uint32_t words[] = {
      0xf2a00020, // movk x0, #1, lsl #16
      0xb3780c20, // bfi x0, x1, #8, #4
      0x33001c20, // bfxil w0, w1, #0, #8
      0x3a00082d, // setf8 w1
      0xba000422, // rmif x1, #0, #2
      0xd500401f, // cfinv
      0xd500405f, // axflag
      0xfa420020, // ccmp x1, x2, #0, eq
      0x1e620420, // fccmp d1, d2, #0, eq
      0xc8a07c41, // cas x0, x1, [x2]
      0x48207c82, // casp x0, x1, x2, x3, [x4]
      0xdac10020, // pacia x0, x1
      0xdac143e0, // xpaci x0
      0xd503211f, // pacia1716
      0xd9600020, // ldg x0, [x1]
      0x25e22020, // ctermeq x1, x2
      0x05f0a020, // clasta x0, p0, x0, z1.d
      0x04f0e3e0, // incd x0
  };
  for (size_t i = 0; i < COUNT_OF(words); i++) {
    struct effects effects = a64_effects(words[i]);
    if (!effects.writes || effects.kills & ~effects.reads)
      fail_msg("%08x", words[i]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(targets_agree_with_capstone),
      cmocka_unit_test(knows_what_capstone_does_not),
      cmocka_unit_test(partial_writes_free_nothing),
      cmocka_unit_test(conditions_hop_only_beyond_their_reach),
      cmocka_unit_test(fixups_fail_beyond_their_reach),
      cmocka_unit_test(veneers_become_branches_where_those_reach),
      cmocka_unit_test(old_entries_land_but_do_not_sign),
      cmocka_unit_test(erratum_forbids_two_places_in_a_page),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
