// Evidence that an image finds its unwind records by the address that the linker gave to
// .eh_frame_hdr, and not through its program headers. The index at that address lists no copy.
#pragma once

#include "worker/ir/input.h"

struct index_watch {
  uint64_t index;        // Zero if the image has none.
  uint64_t before_index; // The start of the section that ends there, or else the same.
  // Since the last index_watch_end_function().
  bool names_start;
  bool names_field;
  bool names_data_before;
};

struct index_watch index_watch_for(const struct image *image);
// For an address that an instruction forms or accesses.
void index_watch_note(struct index_watch *watch, uint64_t address);
// Returns whether the function uses the index.
bool index_watch_end_function(struct index_watch *watch, const struct image *image);
