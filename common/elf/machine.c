#include "common/elf/machine.h"

#include <elf.h>
#include <stddef.h>

#include "common/base/numbers.h"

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
