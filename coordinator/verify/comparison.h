// The checks on an output that concern no one function.
#pragma once

#include "common/model/address_map.h"

struct comparison {
  const struct image *input;
  const struct image *output;
  const struct address_map *map;
  struct arena *arena;
  struct error *error;
};

// Nothing that is loaded differs, but for the map's patches and what schemas/container.md lists.
bool compare_loaded_bytes(const struct comparison *files);

// The old unwind records are all there, and .eh_frame_hdr leads to every record, old and new.
bool compare_unwind_records(const struct comparison *files);

// A new .sframe has the old one's functions and rows, and otherwise only whole pieces of copies.
bool compare_sframes(const struct comparison *files);
