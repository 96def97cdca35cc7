// Holds the x86-64 decoder and its register effects to Zydis.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <Zydis/Zydis.h>
#include <link.h>

#include "common/base/numbers.h"
#include "worker/ir/disassembler.h"
#include "worker/x86_64/decode.h"
#include "worker/x86_64/skim.h"

#undef fail
#include <cmocka.h>

#define ADDRESS 0x7000000000
#define SKIMMED_SIZE 512
#define FLAGS REGISTER_BIT(FLAGS_REGISTER)
#define STATUS_FLAGS                                                                               \
  (ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF |  \
   ZYDIS_CPUFLAG_OF)

struct oracle {
  ZydisDecoder decoder;
  struct disassembler disassembler;
  size_t compared;
  size_t disagreements;
  // Of the instruction at hand.
  const uint8_t *code;
  ZydisDecodedInstruction expected;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static void expect(struct oracle *oracle, bool holds, const char *what) {
  if (holds || oracle->disagreements++ >= 40)
    return;
  for (size_t i = 0; i < oracle->expected.length; i++)
    print_error("%02x ", oracle->code[i]);
  print_error("(%s): wrong %s\n", ZydisMnemonicGetString(oracle->expected.mnemonic), what);
}

static unsigned number_of(ZydisRegister name) {
  if (name == ZYDIS_REGISTER_RIP)
    return X86_RIP;
  ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
    return X86_NO_REGISTER;
  return whole - ZYDIS_REGISTER_RAX;
}

static register_set bit_of(ZydisRegister name) {
  return number_of(name) <= R15 ? REGISTER_BIT(number_of(name)) : 0;
}

static const ZydisDecodedOperand *memory_operand(const struct oracle *oracle) {
  for (size_t i = 0; i < oracle->expected.operand_count; i++)
    if (oracle->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
        oracle->operands[i].encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM)
      return &oracle->operands[i];
  return NULL;
}

static enum instruction_kind kind_by_name(const ZydisDecodedInstruction *expected) {
  bool is_direct = expected->raw.imm[0].is_relative;
  bool is_far = expected->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
  switch (expected->mnemonic) {
  case ZYDIS_MNEMONIC_CALL:
    return is_far ? KIND_INVALID : is_direct ? KIND_CALL : KIND_INDIRECT_CALL;
  case ZYDIS_MNEMONIC_JMP:
    return is_far ? KIND_RETURN : is_direct ? KIND_JUMP : KIND_INDIRECT_JUMP;
  case ZYDIS_MNEMONIC_RET:
  case ZYDIS_MNEMONIC_IRET:
  case ZYDIS_MNEMONIC_IRETD:
  case ZYDIS_MNEMONIC_IRETQ:
  case ZYDIS_MNEMONIC_UIRET:
  case ZYDIS_MNEMONIC_SYSRET:
  case ZYDIS_MNEMONIC_SYSEXIT:
    return KIND_RETURN;
  case ZYDIS_MNEMONIC_UD0:
  case ZYDIS_MNEMONIC_UD1:
  case ZYDIS_MNEMONIC_UD2:
  case ZYDIS_MNEMONIC_HLT:
  case ZYDIS_MNEMONIC_INT1:
  case ZYDIS_MNEMONIC_INT3:
    return KIND_TRAP;
  default:
    return is_direct ? KIND_BRANCH : KIND_PLAIN;
  }
}

static enum instruction_kind expected_kind(const struct oracle *oracle) {
  const ZydisDecodedInstruction *expected = &oracle->expected;
  enum instruction_kind kind = kind_by_name(expected);
  const ZydisDecodedOperand *memory = memory_operand(oracle);
  bool is_16_bit = expected->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE && !expected->raw.rex.W;
  for (size_t i = 0; i < expected->raw.prefix_count; i++)
    is_16_bit |= expected->raw.prefixes[i].value == 0x66 && !expected->raw.rex.W;
  if (is_16_bit && kind != KIND_PLAIN && kind != KIND_TRAP)
    return KIND_INVALID;
  return memory && memory->mem.base == ZYDIS_REGISTER_EIP ? KIND_INVALID : kind;
}

static void compare_fields(struct oracle *oracle, const struct instruction *instruction) {
  const ZydisDecodedInstruction *expected = &oracle->expected;
  const ZydisDecodedOperand *memory = memory_operand(oracle);
  struct instruction wanted = {0};
  uint64_t next = ADDRESS + expected->length;
  if (expected->raw.imm[0].is_relative) {
    wanted.displacement = expected->raw.imm[0].offset;
    wanted.target = next + expected->raw.imm[0].value.u;
  } else if (expected->raw.imm[0].size >= 32) {
    wanted.immediate = expected->raw.imm[0].offset;
  }
  if (expected->raw.disp.size >= 32) {
    bool has_modrm = expected->attributes & ZYDIS_ATTRIB_HAS_MODRM;
    *(has_modrm ? &wanted.displacement : &wanted.immediate) = expected->raw.disp.offset;
  }
  if (memory && memory->mem.base == ZYDIS_REGISTER_RIP) {
    bool is_lea = expected->mnemonic == ZYDIS_MNEMONIC_LEA && expected->operand_width == 64;
    wanted.use = is_lea ? USE_ADDRESS : USE_MEMORY;
    wanted.target = next + (uint64_t)expected->raw.disp.value;
  }
  expect(oracle, instruction->displacement == wanted.displacement, "displacement");
  expect(oracle, instruction->immediate == wanted.immediate, "immediate");
  expect(oracle, instruction->target == wanted.target && instruction->use == wanted.use, "target");
  bool is_marker = expected->mnemonic == ZYDIS_MNEMONIC_ENDBR64;
  expect(oracle, !!(instruction->flags & IS_LANDING_MARKER) == is_marker, "landing marker");
}

static void compare_form(struct oracle *oracle, const struct instruction *instruction) {
  const ZydisDecodedInstruction *expected = &oracle->expected;
  const ZydisDecodedOperand *memory = memory_operand(oracle);
  struct x86_form form;
  x86_form_of(oracle->code, instruction, &form);
  if (expected->encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW)
    expect(oracle, form.opcode == expected->opcode, "opcode");
  if (!memory)
    return;
  // With an address-size prefix, Zydis 4.0 takes r13d for a base where the manuals have none.
  if (!form.odd_addressing)
    expect(oracle, form.is_memory && form.base == number_of(memory->mem.base), "base");
  expect(oracle, form.displacement == expected->raw.disp.value, "displacement value");
  if (memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
    return;
  expect(oracle, form.index == number_of(memory->mem.index), "index");
  expect(oracle, form.index == X86_NO_REGISTER || form.scale == memory->mem.scale, "scale");
}

static bool ignores_its_operand(const struct oracle *oracle) {
  const ZydisDecodedOperand *operands = oracle->operands;
  ZydisMnemonic name = oracle->expected.mnemonic;
  if (operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
    return false;
  if (operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
    return name == ZYDIS_MNEMONIC_OR && !(uint8_t)~operands[1].imm.value.u;
  return (name == ZYDIS_MNEMONIC_XOR || name == ZYDIS_MNEMONIC_SUB || name == ZYDIS_MNEMONIC_SBB) &&
         operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
         operands[0].reg.value == operands[1].reg.value;
}

static struct effects expected_effects(const struct oracle *oracle) {
  struct effects effects = {0};
  bool may_keep_flags = false;
  for (size_t i = 0; i < oracle->expected.operand_count; i++) {
    const ZydisDecodedOperand *operand = &oracle->operands[i];
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
      bool has_no_base = operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM &&
                         !oracle->expected.raw.modrm.mod && oracle->expected.raw.sib.base == 5;
      effects.reads |= (has_no_base ? 0 : bit_of(operand->mem.base)) | bit_of(operand->mem.index);
    }
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
      continue;
    register_set bit = bit_of(operand->reg.value);
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ && !ignores_its_operand(oracle))
      effects.reads |= bit;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
      effects.writes |= bit;
    if (operand->actions & ZYDIS_OPERAND_ACTION_WRITE && operand->size >= 32)
      effects.kills |= bit;
    may_keep_flags |= operand->reg.value == ZYDIS_REGISTER_RFLAGS &&
                      operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE;
  }
  const ZydisAccessedFlags *flags = oracle->expected.cpu_flags;
  uint32_t set = (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & STATUS_FLAGS;
  effects.reads |= flags->tested & STATUS_FLAGS ? FLAGS : 0;
  effects.writes |= set ? FLAGS : 0;
  may_keep_flags |= flags->undefined & (ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_ZF);
  effects.kills |= set == STATUS_FLAGS && !may_keep_flags ? FLAGS : 0;
  return effects;
}

static void compare_effects(struct oracle *oracle, const struct instruction *instruction) {
  if (oracle->expected.mnemonic == ZYDIS_MNEMONIC_NOP)
    return;
  struct effects actual;
  struct effects wanted = expected_effects(oracle);
  x86_effects(&oracle->disassembler, oracle->code, instruction, &actual);
  struct effects quick;
  if (x86_quick_effects(oracle->code, instruction, &quick))
    expect(oracle, !memcmp(&quick, &actual, sizeof quick), "quick effects");
  expect(oracle, !(wanted.reads & ~actual.reads), "reads");
  expect(oracle, !(wanted.writes & ~actual.writes), "writes");
  expect(oracle, !(actual.kills & ~wanted.kills), "kills");
}

// Returns how far to step.
static size_t compare(struct oracle *oracle, struct bytes code) {
  struct instruction instruction;
  x86_decode(code, ADDRESS, &instruction);
  assert_in_range(instruction.size, 1, min_u64(code.size, 15));
  oracle->code = code.data;
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&oracle->decoder, code.data, code.size, &oracle->expected,
                                         oracle->operands)) ||
      oracle->expected.encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
      oracle->expected.meta.isa_ext == ZYDIS_ISA_EXT_KNC ||
      oracle->expected.meta.isa_ext == ZYDIS_ISA_EXT_KNCV)
    return 1;
  oracle->compared++;
  enum instruction_kind kind = expected_kind(oracle);
  if (instruction.kind == KIND_NOP && kind == KIND_PLAIN)
    expect(oracle, oracle->expected.mnemonic == ZYDIS_MNEMONIC_NOP, "padding");
  else
    expect(oracle, instruction.kind == kind, "kind");
  if (instruction.kind != KIND_INVALID) {
    expect(oracle, instruction.size == oracle->expected.length, "length");
    compare_fields(oracle, &instruction);
    compare_form(oracle, &instruction);
    compare_effects(oracle, &instruction);
  }
  return oracle->expected.length;
}

static int start(void **state) {
  struct oracle *oracle = test_calloc(1, sizeof(*oracle));
  oracle->disassembler = (struct disassembler){.architecture = CS_ARCH_X86, .mode = CS_MODE_64};
  *state = oracle;
  return !ZYAN_SUCCESS(
      ZydisDecoderInit(&oracle->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64));
}

static int finish(void **state) {
  struct oracle *oracle = *state;
  disassembler_close(&oracle->disassembler);
  test_free(oracle);
  return 0;
}

static void assert_agreement(const struct oracle *oracle, size_t at_least) {
  assert_int_equal(oracle->disagreements, 0);
  assert_in_range(oracle->compared, at_least, SIZE_MAX);
}

static void fill_randomly(uint8_t *code, size_t size, uint64_t *seed) {
  for (size_t i = 0; i < size; i += 8)
    store_le(code + i, next_random(seed), 8);
}

// Every opcode after `start`, with every extension, in a register form and a memory form.
static void enumerate(struct oracle *oracle, const uint8_t *start, size_t size, uint64_t *seed) {
  for (unsigned opcode = 0; opcode < 256; opcode++)
    for (unsigned variant = 0; variant < 16; variant++) {
      uint8_t code[24];
      fill_randomly(code, sizeof(code), seed);
      memcpy(code, start, size);
      code[size] = (uint8_t)opcode;
      unsigned mode = variant & 8 ? 3 : code[size + 1] % 3U;
      code[size + 1] = (uint8_t)(mode << 6 | (variant & 7) << 3 | (code[size + 1] & 7));
      compare(oracle, (struct bytes){code, sizeof(code)});
    }
}

static void legacy_opcodes_agree(void **state) {
  static const char *const prefixes[] = {"",     "\x66",     "\xf2",     "\xf3",     "\x67",
                                         "\x48", "\x66\x4d", "\xf3\x45", "\xf2\x4f", "\x48\x66"};
  static const char *const maps[] = {"", "\x0f", "\x0f\x38", "\x0f\x3a"};
  uint64_t seed = 1;
  for (size_t prefix = 0; prefix < COUNT_OF(prefixes); prefix++)
    for (size_t map = 0; map < COUNT_OF(maps); map++) {
      char start[8];
      char *end = stpcpy(stpcpy(start, prefixes[prefix]), maps[map]);
      enumerate(*state, (const uint8_t *)start, (size_t)(end - start), &seed);
    }
  assert_agreement(*state, 50000);
}

static void vector_opcodes_agree(void **state) {
  uint64_t seed = 2;
  for (unsigned map = 1; map <= 10; map++)
    for (unsigned variant = 0; variant < 32; variant++) {
      // Many instructions demand vvvv to be all ones.
      unsigned fields = (variant & 8) << 4 | (variant & 16 ? 0x78 : 0x18) | (variant & 7);
      unsigned registers = (unsigned)next_random(&seed) & 0xe0;
      uint8_t vex[] = {map < 8 ? 0xc4 : 0x8f, (uint8_t)(registers | map), (uint8_t)fields};
      uint8_t short_vex[] = {0xc5, (uint8_t)fields};
      uint8_t evex[] = {0x62, (uint8_t)(registers | 0x10 | map), (uint8_t)(fields | 4),
                        variant & 4 ? 0x49 : 0x08};
      if (map <= 3 || (map >= 8 && !(variant & 3)))
        enumerate(*state, vex, sizeof(vex), &seed);
      if (map == 1)
        enumerate(*state, short_vex, sizeof(short_vex), &seed);
      if (map <= 6 && map != 4)
        enumerate(*state, evex, sizeof(evex), &seed);
    }
  assert_agreement(*state, 50000);
}

static void random_bytes_agree(void **state) {
  uint64_t seed = 3;
  for (size_t round = 0; round < 300000; round++) {
    uint8_t code[16];
    fill_randomly(code, sizeof(code), &seed);
    size_t size = round % 4 ? sizeof(code) : 1 + round / 4 % 15;
    compare(*state, (struct bytes){code + sizeof(code) - size, size});
  }
  assert_agreement(*state, 200000);
}

#ifdef __x86_64__
// Every opcode and ModRM byte after REX, 0F, both or neither, and again with a SIB that has base 5.
static void the_shortcut_changes_nothing(void **state) {
  (void)state;
  static const uint8_t starts[][3] = {{0},       {1, 0x0f},       {1, 0x41},
                                      {1, 0x4c}, {2, 0x44, 0x0f}, {2, 0x48, 0x0f}};
  uint64_t seed = 1;
  for (size_t start = 0; start < COUNT_OF(starts); start++) {
    for (uint32_t bytes = 0; bytes < 1 << 17; bytes++) {
      uint64_t words[4] = {next_random(&seed), next_random(&seed)};
      uint8_t *code = memcpy(words, starts[start] + 1, starts[start][0]);
      store_le(code + starts[start][0], bytes, bytes >> 16 ? 3 : 2);
      code[starts[start][0] + 2] |= bytes >> 16 ? 5 : 0;
      struct instruction quick;
      struct instruction slow;
      struct bytes cut = {code, 1 + next_random(&seed) % sizeof words};
      x86_decode(cut, ADDRESS, &quick);
      x86_decode_slowly(cut, ADDRESS, &slow);
      assert_memory_equal(&quick, &slow, offsetof(struct instruction, immediate) + 1);
    }
  }
}

// Returns whether the code was ordinary enough to be skimmed.
static bool skims_as_it_decodes(struct bytes code) {
  uint8_t marks[SKIMMED_SIZE];
  if (!x86_skim(code, marks))
    return false;
  struct instruction is;
  for (size_t offset = 0; offset < code.size; offset += is.size) {
    x86_decode_slowly((struct bytes){code.data + offset, code.size - offset}, ADDRESS, &is);
    assert_int_not_equal(is.kind, KIND_INVALID);
    for (size_t i = 0; i + 1 < is.size; i++)
      assert_true(marks[offset + i] >= SKIM_INSIDE);
    bool is_notable = is.use || is.displacement || is.immediate || is.kind == KIND_INDIRECT_JUMP ||
                      is.flags & IS_SYSTEM_CALL;
    assert_int_equal(marks[offset + is.size - 1], is_notable ? SKIM_NOTABLE : SKIM_DULL);
  }
  return true;
}

// Random instructions, rich in prefixes, are tried alone, cut short, and joined into long code.
static void skimming_agrees_with_decoding(void **state) {
  (void)state;
  static const uint8_t leads[] = {0x0f, 0x0f, 0x66, 0x48, 0x41, 0xf3, 0xf2, 0x64, 0x2e, 0x38, 0x3a};
  uint64_t seed = 1;
  uint8_t joined[SKIMMED_SIZE];
  size_t size = 0;
  size_t skimmed = 0;
  for (size_t round = 0; round < 400000; round++) {
    uint8_t code[32];
    fill_randomly(code, sizeof code, &seed);
    for (size_t i = 0, count = next_random(&seed) % (round % 64 ? 4 : 16); i < count; i++)
      code[i] =
          leads[round % 64 ? next_random(&seed) % COUNT_OF(leads) : 2 + next_random(&seed) % 7];
    struct instruction is;
    x86_decode_slowly((struct bytes){code, sizeof code}, ADDRESS, &is);
    skims_as_it_decodes((struct bytes){code, 1 + round % 20});
    if (!skims_as_it_decodes((struct bytes){code, is.size}))
      continue;
    skimmed++;
    memcpy(joined + size, code, is.size);
    size += is.size;
    if (size + sizeof code > sizeof joined || round % 50 == 0) {
      assert_true(skims_as_it_decodes((struct bytes){joined, size}));
      size = 0;
    }
  }
  assert_true(skimmed > 300000);
}

static int compare_library(struct dl_phdr_info *library, size_t size, void *oracle) {
  (void)size;
  if (!strstr(library->dlpi_name, "/libc.so") && !strstr(library->dlpi_name, "/ld-") &&
      !strstr(library->dlpi_name, "/libcapstone"))
    return 0;
  for (size_t i = 0; i < library->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
      continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
    const uint8_t *text = (const uint8_t *)(library->dlpi_addr + segment->p_vaddr);
    for (size_t at = 0; at < segment->p_filesz;)
      at += compare(oracle, (struct bytes){text + at, segment->p_filesz - at});
  }
  return 0;
}

static void loaded_libraries_agree(void **state) {
  dl_iterate_phdr(compare_library, *state);
  assert_agreement(*state, 200000);
}
#endif

#define CODE(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})
#define BIT REGISTER_BIT

static void marks_what_passes_rely_on(void **state) {
  (void)state;
  const struct {
    struct bytes code;
    uint8_t kind;
    uint8_t flags;
  } cases[] = {
      {CODE("\x90"), KIND_NOP, 0},
      {CODE("\x66\x66\x2e\x0f\x1f\x84\0\0\0\0\0"), KIND_NOP, 0},
      {CODE("\xf3\x90"), KIND_PLAIN, 0},
      {CODE("\x41\x90"), KIND_PLAIN, 0},
      {CODE("\xf3\x0f\x1e\xfa"), KIND_PLAIN, IS_LANDING_MARKER},
      {CODE("\x64\x48\x3b\x24\x25\x70\0\0\0"), KIND_PLAIN, IS_STACK_CHECK},
      {CODE("\x64\x48\x3b\x04\x25\x28\0\0\0"), KIND_PLAIN, 0},
      {CODE("\xe3\x10"), KIND_BRANCH, IS_ONE_WAY},
      {CODE("\xc7\xf8\0\0\0\0"), KIND_BRANCH, IS_ONE_WAY},
      {CODE("\x66\x66\x48\xe8\0\0\0\0"), KIND_CALL, 0},
      {CODE("\x06"), KIND_INVALID, 0},
      {CODE("\xe8\0\0\0"), KIND_INVALID, 0},
      {CODE("\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x90"), KIND_INVALID, 0},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    struct instruction instruction;
    x86_decode(cases[i].code, ADDRESS, &instruction);
    assert_int_equal(instruction.kind, cases[i].kind);
    assert_int_equal(instruction.flags, cases[i].flags);
    assert_int_equal(instruction.size, cases[i].kind == KIND_INVALID ? 1 : cases[i].code.size);
  }
}

// The comparisons above would also pass if every instruction read and wrote everything.
static void common_effects_are_exact(void **state) {
  struct oracle *oracle = *state;
  const struct {
    struct bytes code;
    struct effects effects;
  } cases[] = {
      {CODE("\x31\xc0"), {0, BIT(RAX) | FLAGS, BIT(RAX) | FLAGS}},           // xor
      {CODE("\x4a\x63\x04\x8a"), {BIT(RDX) | BIT(R9), BIT(RAX), BIT(RAX)}},  // movslq
      {CODE("\x88\xdc"), {BIT(RBX), BIT(RAX), 0}},                           // mov to ah
      {CODE("\x0f\xb6\xc7"), {BIT(RBX), BIT(RAX), BIT(RAX)}},                // movzbl
      {CODE("\xff\xc1"), {BIT(RCX), BIT(RCX) | FLAGS, BIT(RCX)}},            // inc
      {CODE("\xd3\xe0"), {BIT(RAX) | BIT(RCX), BIT(RAX) | FLAGS, BIT(RAX)}}, // shl by cl
      {CODE("\xc1\xe0\x20"), {BIT(RAX), BIT(RAX) | FLAGS, BIT(RAX)}},        // shl by 32
      {CODE("\x0f\x44\xc1"), {BIT(RAX) | BIT(RCX) | FLAGS, BIT(RAX), 0}},    // cmove
      {CODE("\xc5\xfe\x6f\x07"), {BIT(RDI), 0, 0}},                          // vmovdqu
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    struct instruction instruction;
    struct effects effects;
    x86_decode(cases[i].code, ADDRESS, &instruction);
    x86_effects(&oracle->disassembler, cases[i].code.data, &instruction, &effects);
    assert_memory_equal(&effects, &cases[i].effects, sizeof(effects));
  }
}

static struct effects effects_of_code(struct oracle *oracle, struct bytes code) {
  struct instruction instruction;
  struct effects effects;
  x86_decode(code, ADDRESS, &instruction);
  assert_int_not_equal(instruction.kind, KIND_INVALID);
  assert_int_equal(instruction.size, code.size);
  if (!x86_quick_effects(code.data, &instruction, &effects))
    x86_effects(&oracle->disassembler, code.data, &instruction, &effects);
  return effects;
}

// Zydis calls some of these writes unconditional, and knows nothing of APX.
static void what_may_survive_is_not_killed(void **state) {
  const struct {
    struct bytes code;
    register_set survivors;
  } cases[] = {
      {CODE("\x48\xc1\xe0\x40"), FLAGS},                // shl $64, %rax
      {CODE("\x48\xd3\xe8"), FLAGS},                    // shr %cl, %rax
      {CODE("\x0f\xa5\xd0"), FLAGS | BIT(RAX)},         // shld %cl, %edx, %eax
      {CODE("\xd1\xc0"), FLAGS},                        // rol %eax
      {CODE("\x48\xff\xc8"), FLAGS},                    // dec %rax
      {CODE("\x0f\xa3\xc8"), FLAGS},                    // bt %ecx, %eax
      {CODE("\x9e"), FLAGS},                            // sahf
      {CODE("\x66\x0f\x38\xf6\xc1"), FLAGS},            // adcx %ecx, %eax
      {CODE("\x0f\xaf\xc1"), FLAGS},                    // imul %ecx, %eax
      {CODE("\xf7\xf1"), FLAGS},                        // div %ecx
      {CODE("\x0f\xbc\xc1"), FLAGS | BIT(RAX)},         // bsf %ecx, %eax
      {CODE("\xf3\x0f\xbd\xc1"), FLAGS | BIT(RAX)},     // lzcnt %ecx, %eax
      {CODE("\xf3\xa6"), ALL_REGISTERS},                // repe cmpsb
      {CODE("\xf3\x48\xad"), ALL_REGISTERS},            // rep lodsq
      {CODE("\x0f\xb1\xca"), BIT(RAX) | BIT(RDX)},      // cmpxchg %ecx, %edx
      {CODE("\x66\x31\xc0"), BIT(RAX)},                 // xor %ax, %ax
      {CODE("\x66\x99"), BIT(RDX)},                     // cwd
      {CODE("\x0f\x94\xc0"), BIT(RAX)},                 // sete %al
      {CODE("\xf3\x48\x0f\x1e\xc8"), BIT(RAX)},         // rdsspq %rax
      {CODE("\x62\xf2\xf4\x0c\xf2\xc2"), FLAGS},        // {nf} andn %rdx, %rcx, %rax
      {CODE("\x62\xf2\xfc\x0c\xf3\xca"), FLAGS},        // {nf} blsr %rdx, %rax
      {CODE("\x62\xf2\xf4\x0c\xf5\xc2"), FLAGS},        // {nf} bzhi %rcx, %rdx, %rax
      {CODE("\x62\xe2\xf4\x08\xf2\xc2"), BIT(RAX)},     // andn %rdx, %rcx, %r16
      {CODE("\x62\xf2\xfc\x00\xf3\xca"), BIT(RAX)},     // blsr %rdx, %r16
      {CODE("\x62\xe2\xf5\x08\xf7\xc2"), BIT(RAX)},     // shlx %rcx, %rdx, %r16
      {CODE("\x62\xe3\xff\x08\xf0\xc2\x01"), BIT(RAX)}, // rorx $1, %rdx, %r16
      {CODE("\x62\x61\xff\x08\x2d\xd8"), BIT(R11)},     // vcvtsd2si %xmm0, %r27
      {CODE("\x62\xe1\x7d\x08\xc5\xc0\x01"), BIT(RAX)}, // vpextrw $1, %xmm0, %r16d
      {CODE("\x62\xe1\x7c\x08\x93\xc1"), BIT(RAX)},     // kmovw %k1, %r16d
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    if (effects_of_code(*state, cases[i].code).kills & cases[i].survivors)
      fail_msg("case %zu", i);
}

static void encodings_of_apx_are_not_decoded(void **state) {
  (void)state;
  const struct bytes cases[] = {
      CODE("\xd5\x18\x89\xc0"),             // mov %rax, %r16
      CODE("\x66\xd5\x10\x89\xc0"),         // mov %ax, %r16w
      CODE("\xd5\x08\x50"),                 // pushp %rax
      CODE("\xd5\x00\xa1\0\0\0\0\0\0\0\0"), // jmpabs
      CODE("\x62\xf4\xfc\x0c\x01\xc8"),     // {nf} add %rcx, %rax
      CODE("\x62\xf4\xec\x18\x01\xc8"),     // add %rcx, %rax, %rdx
      CODE("\x62\xf4\x84\x04\x39\xc8"),     // ccmpe %rcx, %rax
      CODE("\x62\xf4\x84\x04\x85\xc8"),     // cteste %rcx, %rax
      CODE("\x62\xf4\x7c\x18\xff\xf1"),     // push2 %rcx, %rax
      CODE("\x62\xf4\x7c\x18\x8f\xc1"),     // pop2 %rcx, %rax
      CODE("\x62\xf9\xfd\x08\x7e\xc0"),     // vmovq %xmm0, %r16
      CODE("\x62\xf9\x7c\x08\x10\x00"),     // vmovups (%r16), %xmm0
      CODE("\x62\xf1\x78\x08\x10\x04\x20"), // vmovups (%rax,%r20), %xmm0
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    struct instruction instruction;
    uint8_t marks[SKIMMED_SIZE];
    x86_decode(cases[i], ADDRESS, &instruction);
    assert_int_equal(instruction.kind, KIND_INVALID);
    assert_false(x86_skim(cases[i], marks));
  }
}

#define WITH_ORACLE(test) cmocka_unit_test_setup_teardown(test, start, finish)

int main(void) {
  const struct CMUnitTest tests[] = {
      WITH_ORACLE(legacy_opcodes_agree),
      WITH_ORACLE(vector_opcodes_agree),
      WITH_ORACLE(random_bytes_agree),
      cmocka_unit_test(skimming_agrees_with_decoding),
      cmocka_unit_test(the_shortcut_changes_nothing),
#ifdef __x86_64__
      WITH_ORACLE(loaded_libraries_agree),
#endif
      cmocka_unit_test(marks_what_passes_rely_on),
      WITH_ORACLE(common_effects_are_exact),
      WITH_ORACLE(what_may_survive_is_not_killed),
      cmocka_unit_test(encodings_of_apx_are_not_decoded),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
