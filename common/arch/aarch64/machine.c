// ELF files for AArch64.
#include "common/elf/machine.h"

#include "common/base/numbers.h"

static uint8_t barrier_size(struct bytes code) {
  const uint64_t sb = 0xd50330ff, dsb_sy_and_isb = 0xd5033fdfd5033f9f;
  if (code.size >= 8 && load_le(code.data, 8) == dsb_sy_and_isb)
    return 8;
  return code.size >= 4 && load_le(code.data, 4) == sb ? 4 : 0;
}

const struct machine aarch64_machine = {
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
    .frame_pointer = 29,
    .program_counter = 32,
    .barrier_size = barrier_size,
    .code_symbol = "$x",
};
