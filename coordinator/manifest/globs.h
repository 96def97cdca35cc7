// Finds the few among many globs that may match a name, so that neither count multiplies the other.
// Whatever a glob matches holds each of its literal stretches, so it is filed under its rarest.
#pragma once

#include "common/base/vector.h"

struct filed_glob {
  const char *stretch;
  uint32_t number; // The glob's place in the list that was given.
};
typedef VECTOR(struct filed_glob) glob_index; // By stretch.

glob_index glob_index_build(const text_vector *globs, struct arena *arena);

// Adds the number of each glob that may match the name or a part of it, perhaps more than once.
void glob_index_find(const glob_index *index, const char *name, struct arena *arena,
                     index_vector *candidates);
