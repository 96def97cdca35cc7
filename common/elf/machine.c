#include "common/elf/machine.h"

#include <elf.h>
#include <stddef.h>

#include "common/base/cursor.h"
#include "common/base/numbers.h"

// Direct, or through disp32(%rip), after the prefixes that linkers, TLS and CET add.
// Any jump may be a tail call.
static uint8_t x86_64_call_size(struct bytes code) {
  static const uint8_t prefixes[] = {0x66, 0x67, 0x48, 0xf2, 0x3e};
  const uint8_t most_prefixes = 4;
  uint8_t at = 0;
  while (at < most_prefixes && at < code.size && memchr(prefixes, code.data[at], sizeof prefixes))
    at++;
  if (code.size < at + 2U)
    return 0;
  uint8_t opcode = code.data[at], operand = code.data[at + 1];
  if (opcode == 0xeb) // jmp rel8
    return at + 2;
  if (opcode == 0xe8 || opcode == 0xe9) // call, jmp
    return at + 5;
  return opcode == 0xff && (operand == 0x15 || operand == 0x25) ? at + 6 : 0;
}

static void skip_modrm(struct cursor *cursor) {
  uint8_t modrm = cursor_u8(cursor), mode = modrm >> 6, base = modrm & 7;
  if (mode != 3 && base == 4)
    base = cursor_u8(cursor) & 7;
  cursor_bytes(cursor, mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0);
}

// The moves and integer arithmetic with which compilers prepare a call.
static uint8_t x86_64_plain_size(struct bytes code) {
  // add, or, and, sub, xor and cmp, each in both directions; movsxd, test, mov, mov, lea.
  static const uint8_t with_operands[] = {0x01, 0x03, 0x09, 0x0b, 0x21, 0x23, 0x29, 0x2b, 0x31,
                                          0x33, 0x39, 0x3b, 0x63, 0x85, 0x89, 0x8b, 0x8d};
  struct cursor cursor = cursor_over(code, "code");
  uint8_t opcode = cursor_u8(&cursor), rex = (opcode & 0xf0) == 0x40 ? opcode : 0;
  if (rex)
    opcode = cursor_u8(&cursor);
  if (opcode == 0x83 || opcode == 0x81 || opcode == 0xc7) { // Arithmetic and mov, with a constant.
    skip_modrm(&cursor);
    cursor_bytes(&cursor, opcode == 0x83 ? 1 : 4);
  } else if ((opcode & 0xf8) == 0xb8) { // mov of a constant to a register
    cursor_bytes(&cursor, rex & 8 ? 8 : 4);
  } else if (memchr(with_operands, opcode, sizeof with_operands) ||
             (opcode == 0x0f && (cursor_u8(&cursor) & 0xf6) == 0xb6)) { // movzx, movsx
    skip_modrm(&cursor);
  } else if ((opcode & 0xf0) != 0x50) { // push, pop
    return 0;
  }
  return cursor.failed ? 0 : (uint8_t)cursor.offset;
}

static uint8_t x86_64_barrier_size(struct bytes code) {
  const uint8_t int3 = 0xcc;
  return code.size && code.data[0] == int3;
}

static uint8_t aarch64_barrier_size(struct bytes code) {
  const uint64_t sb = 0xd50330ff, dsb_sy_and_isb = 0xd5033fdfd5033f9f;
  if (code.size >= 8 && load_le(code.data, 8) == dsb_sy_and_isb)
    return 8;
  return code.size >= 4 && load_le(code.data, 4) == sb ? 4 : 0;
}

static uint8_t aarch64_plain_size(struct bytes code) {
  return code.size >= 4 ? 4 : 0;
}

static uint8_t aarch64_call_size(struct bytes code) {
  const uint64_t opcode_mask = 0x7c000000, b_or_bl = 0x14000000;
  return code.size >= 4 && (load_le(code.data, 4) & opcode_mask) == b_or_bl ? 4 : 0;
}

static const struct machine machines[] = {
    {
        .id = EM_X86_64,
        .name = "x86_64",
        .largest_page = 4 << 10,
        .relative_relocation = R_X86_64_RELATIVE,
        .resolver_relocation = R_X86_64_IRELATIVE,
        .absolute_relocation = R_X86_64_64,
        .got_relocation = R_X86_64_GLOB_DAT,
        .plt_relocation = R_X86_64_JUMP_SLOT,
        .thread_relocations = {R_X86_64_DTPMOD64, R_X86_64_TPOFF64, R_X86_64_TLSDESC},
        .other_relocations = {R_X86_64_COPY, R_X86_64_DTPOFF64, R_X86_64_TPOFF32, R_X86_64_SIZE32,
                              R_X86_64_SIZE64},
        .stack_pointer = 7,
        .program_counter = 16,
        .call_size = x86_64_call_size,
        .plain_size = x86_64_plain_size,
        .barrier_size = x86_64_barrier_size,
    },
    {
        .id = EM_AARCH64,
        .name = "aarch64",
        .largest_page = 64 << 10,
        .relative_relocation = R_AARCH64_RELATIVE,
        .resolver_relocation = R_AARCH64_IRELATIVE,
        .absolute_relocation = R_AARCH64_ABS64,
        .got_relocation = R_AARCH64_GLOB_DAT,
        .plt_relocation = R_AARCH64_JUMP_SLOT,
        .thread_relocations = {R_AARCH64_TLS_DTPMOD, R_AARCH64_TLS_TPREL, R_AARCH64_TLSDESC},
        .other_relocations = {R_AARCH64_COPY, R_AARCH64_TLS_DTPREL},
        .signed_relr_tag = DT_LOPROC + 0x12, // DT_AARCH64_AUTH_RELR
        .signed_relr_size_tag = DT_LOPROC + 0x11,
        .stack_pointer = 31,
        .program_counter = 32,
        .call_size = aarch64_call_size,
        .plain_size = aarch64_plain_size,
        .barrier_size = aarch64_barrier_size,
        .code_symbol = "$x",
    },
};

const struct machine *machine_for(uint16_t id) {
  for (size_t i = 0; i < COUNT_OF(machines); i++)
    if (machines[i].id == id)
      return &machines[i];
  return NULL;
}
