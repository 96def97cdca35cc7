// Pairs the functions of two builds of one image, which need have no symbols.
#pragma once

#include "common/profile/outline.h"

// For each of `old`, an index into `new` or NO_INDEX. No function is used twice.
// `old` need hold only the functions that ran; `new` should hold all.
uint32_t *match_functions(const outlined_function_vector *old, const outlined_function_vector *new,
                          struct arena *arena);
