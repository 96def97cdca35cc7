// Which functions have DWARF by which inlining can be described. The coordinator asks before it
// lets any be inlined, since a debugger would not stop in the others.
#pragma once

#include "common/elf/symbols.h"
#include "common/model/debug_task.h"
#include "worker/debug/sections.h"

bool is_cplusplus(Dwarf_Die *root);

// Those of the functions that hold one of the sorted addresses. Damaged entries are passed over.
described_vector described_find(const struct dwarf_sections *sections,
                                const address_vector *addresses, struct arena *arena);

// names.c

// Those of .symtab, sorted.
symbol_vector function_symbols(const struct image *source, struct arena *arena);
// Settles `may_be_inlined` and `has_namesakes`, by the symbols of `source`.
void described_mind_names(described_vector *described, const struct image *source,
                          const struct dwarf_sections *sections, struct arena *arena);
