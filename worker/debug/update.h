// DWARF for the copies: each unit, function and inlined call covers both its old code and its new.
#pragma once

#include "worker/debug/join.h"
#include "worker/debug/translation.h"

// The units of one file that have code.
struct dwarf_units {
  const struct dwarf_sections *sections;
  const struct translation *translation;
  VECTOR(struct unit) list;
  address_vector line_tables; // The offset of each one's, sorted.
};

bool dwarf_units_find(const struct dwarf_sections *sections, const struct translation *translation,
                      struct arena *arena, struct dwarf_units *units, struct error *error);

// Lists the changes for the units that start in one of `part_count` equal parts of .debug_info.
bool dwarf_units_update(const struct dwarf_units *units, uint32_t part, uint32_t part_count,
                        struct buffer *changes, struct error *error);

// All steps at once, for DWARF that is not worth dividing.
bool dwarf_update(const struct image *source, const struct translation *translation,
                  struct arena *arena, struct new_dwarf *dwarf, struct error *error);
