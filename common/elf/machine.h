// The ELF facts that differ between architectures, so that other code need not ask which it has.
#pragma once

#include "common/arch/architectures.h"
#include "common/base/bytes.h"

struct machine {
  const char *name;
  uint64_t largest_page;
  uint32_t relative_relocation;
  uint32_t resolver_relocation;
  uint32_t absolute_relocation;
  uint32_t got_relocation;
  uint32_t plt_relocation;
  uint32_t thread_relocations[3]; // For a module, a distance from the thread pointer, a descriptor.
  uint32_t other_relocations[5];  // For copies, sizes and the rest of TLS.
  // The dynamic tags of a RELR table of signed pointers and of its size, or zero.
  int64_t signed_relr_tag;
  int64_t signed_relr_size_tag;
  uint8_t stack_pointer; // Its DWARF register number.
  uint8_t frame_pointer;
  uint8_t program_counter;
  const char *code_symbol; // The mapping symbol that starts code, or NULL if the ABI has none.
  // The size of the barrier against straight-line speculation that starts `code`, or zero.
  uint8_t (*barrier_size)(struct bytes code);
};
DECLARE_PARTS(machine) // With machine_for().
