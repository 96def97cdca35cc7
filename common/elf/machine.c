#include "common/elf/machine.h"

#include <elf.h>
#include <stddef.h>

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
        .stack_pointer = 7,
        .program_counter = 16,
        .call_size = x86_64_call_size,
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
        .stack_pointer = 31,
        .program_counter = 32,
        .call_size = aarch64_call_size,
        .code_symbol = "$x",
    },
};

const struct machine *machine_for(uint16_t id) {
  for (size_t i = 0; i < COUNT_OF(machines); i++)
    if (machines[i].id == id)
      return &machines[i];
  return NULL;
}
