// DEBUG_FINISH: makes all that an output and its debug file say of code cover the copies.
// docs/debugging.md says how.
#pragma once

#include "worker/debug/update.h"

struct finish_job {
  const struct debug_request *request;
  const struct image *image;
  const struct image *output;
  const struct image *separate; // Or NULL.
  const struct address_map *map;
  const struct new_dwarf *dwarf; // What the earlier steps made, or NULL if there were none.
};

// Fills in the reply's warnings and files, in `arena`. Fails only on a mishap with a file.
bool debug_finish(const struct finish_job *job, struct arena *arena, struct debug_reply *reply,
                  struct error *error);
