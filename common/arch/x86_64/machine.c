// ELF files for x86-64.
#include "common/elf/machine.h"

static uint8_t barrier_size(struct bytes code) {
  const uint8_t int3 = 0xcc;
  return code.size && code.data[0] == int3;
}

const struct machine x86_64_machine = {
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
    .frame_pointer = 6,
    .program_counter = 16,
    .barrier_size = barrier_size,
};
