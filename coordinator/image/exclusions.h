// From the names in a manifest's "skip_functions" to addresses in one image.
#pragma once

#include "common/elf/image.h"

// Adds an address for each function that is named, and a warning for each that is not there.
bool find_skipped_functions(const text_vector *names, const struct image *image,
                            struct arena *arena, address_vector *addresses, text_vector *warnings,
                            struct error *error);
