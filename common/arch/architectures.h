// The architectures that bfarm serves. Generic code reaches one only through this table.
//
// For each row X(NAME, its ELF machine, its name in messages, ...), these parts are defined:
//   NAME_machine        common/arch/NAME/machine.c       facts of its ELF files
//   NAME_target         worker/NAME/target.c             decoding and emission
//   NAME_verify_target  worker/verify/NAME.c             what the verifier knows by itself
//   NAME_call_matchers  worker/verify/NAME_calls.c       likewise, of guesses and inlining
//   NAME_link_target    coordinator/image/link/NAME.c    fix-ups and patches
// The build finds its counting runtime by the name worker/runtime/NAME.S, and the entry of the
// loader's index by worker/runtime/index/NAME.S.
#pragma once

#include <stddef.h>

#include "common/base/elf_numbers.h"

#define ARCHITECTURES(X, ...)                                                                      \
  X(x86_64, EM_X86_64, "x86-64", __VA_ARGS__)                                                      \
  X(aarch64, EM_AARCH64, "AArch64", __VA_ARGS__)

// Declares `const struct TAG NAME_TAG` for each, and defines `TAG_for()`. That gives the part for
// an ELF machine, or NULL if bfarm does not serve it.
#define DECLARE_PARTS(tag)                                                                         \
  ARCHITECTURES(DECLARE_PART, tag)                                                                 \
  static inline const struct tag *tag##_for(uint16_t wanted) {                                     \
    ARCHITECTURES(RETURN_PART, tag)                                                                \
    return NULL;                                                                                   \
  }
#define DECLARE_PART(name, id, title, tag) extern const struct tag name##_##tag;
#define RETURN_PART(name, id, title, tag)                                                          \
  if (wanted == (id))                                                                              \
    return &name##_##tag;

// Their names for a message, joined by "and".
#define ARCHITECTURE_TITLES (&ARCHITECTURES(JOIN_TITLE, " and ")[sizeof " and " - 1])
#define JOIN_TITLE(name, id, title, joint) joint title
