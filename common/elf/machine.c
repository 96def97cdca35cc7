#include "common/elf/machine.h"

#include <elf.h>
#include <stddef.h>

#include "common/base/numbers.h"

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
        .code_symbol = "$x",
    },
};

const struct machine *machine_for(uint16_t id) {
  for (size_t i = 0; i < COUNT_OF(machines); i++)
    if (machines[i].id == id)
      return &machines[i];
  return NULL;
}
