// The shared libraries that a program loads at start-up, found as ld.so would find them, but by
// reading files only. So it works on any root and architecture, and runs nothing.
#pragma once

#include "common/base/error.h"
#include "common/base/vector.h"

// `program` and the results are paths under `root`. Appends to `libraries` those that are not in
// it yet, and to `missing` the names that could not be found. The loader itself is left out.
bool find_libraries(const char *root, const char *program, struct arena *arena,
                    text_vector *libraries, text_vector *missing, struct error *error);
