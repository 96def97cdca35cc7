// The checks on an output that concern no one function.
#pragma once

#include "common/model/address_map.h"
#include "common/unwind/frames.h"

struct comparison {
  const struct image *input;
  const struct image *output;
  const struct address_map *map;
  struct arena *arena;
  struct error *error;
};

// Nothing that is loaded differs, but for the map's patches and what schemas/output.md lists.
bool compare_loaded_bytes(const struct comparison *files);

// For compare_loaded_bytes(). No symbol changes, and a new hash table finds what the old one found.
bool compare_symbols(const struct comparison *files, const struct section *table,
                     const struct section *twin);
bool compare_gnu_hash(const struct comparison *files, const struct section *table,
                      const struct section *twin);
bool compare_extended_hash(const struct comparison *files, const struct section *table,
                           const struct section *twin);

// Likewise, in dynamic_tables.c. Relocations leave the same bytes in memory, strings are only
// added, and so is the need of a loader that reads RELR.
bool compare_relocation_tables(const struct comparison *files, const struct section *table,
                               const struct section *twin);
bool compare_longer_strings(const struct comparison *files, const struct section *table,
                            const struct section *twin);
bool compare_version_needs(const struct comparison *files, const struct section *table,
                           const struct section *twin);
bool check_need_of_relr(const struct comparison *files);
// The words that have changed to hold the addends of packed relocations.
bool list_stored_addends(const struct comparison *files, address_vector *slots);
// Whether those checks cover the change of an entry of the dynamic section.
bool is_tag_of_new_table(const struct comparison *files, Elf64_Dyn before, Elf64_Dyn after);

// The loader writes into nothing that is copied, moved or patched. `frames` are the input's.
bool check_relocations(const struct comparison *files, const struct frames *frames);

// The old unwind records are all there, and .eh_frame_hdr leads to every record, old and new.
bool compare_unwind_records(const struct comparison *files, const struct frames *before);

// A new .sframe has the old one's functions and rows, and otherwise only whole pieces of copies.
bool compare_sframes(const struct comparison *files);
