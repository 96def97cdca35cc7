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

// For compare_loaded_bytes(). No symbol changes, and a longer hash table finds what it found.
bool compare_symbols(const struct comparison *files, const struct section *table,
                     const struct section *twin);
bool compare_extended_hash(const struct comparison *files, const struct section *table,
                           const struct section *twin);

// The loader writes into nothing that is copied, moved or patched. `frames` are the input's.
bool check_relocations(const struct comparison *files, const struct frames *frames);

// The old unwind records are all there, and .eh_frame_hdr leads to every record, old and new.
bool compare_unwind_records(const struct comparison *files, const struct frames *before);

// A new .sframe has the old one's functions and rows, and otherwise only whole pieces of copies.
bool compare_sframes(const struct comparison *files);
