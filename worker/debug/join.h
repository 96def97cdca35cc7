// From the changes of all units to new sections, each of which can be made by another worker.
#pragma once

#include "worker/debug/changes.h"

// The new version of one section, as from section_pack(). Empty if it stays as it is.
bool dwarf_join(const struct dwarf_sections *sections, const change_vector *changes,
                enum dwarf_section section, struct arena *arena, struct bytes *packed,
                struct error *error);

// All that comes of one file's DWARF.
struct new_dwarf {
  change_vector changes;
  struct bytes packed[DWARF_SECTION_COUNT];
};

// Puts the sections into `table`, and drops the indexes that they outdate.
struct dwarf_gaps new_dwarf_put(const struct new_dwarf *dwarf, struct section_table *table);
