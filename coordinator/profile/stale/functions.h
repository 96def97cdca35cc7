// Pairs the functions of two builds of one image, which need have no symbols.
#pragma once

#include "common/profile/outline.h"

// A build's functions, made ready once for any number of earlier builds to be matched with them.
// It borrows `functions`, and goes on using `arena`.
struct function_index *function_index_of(const outlined_function_vector *functions,
                                         struct arena *arena);
const outlined_function_vector *indexed_functions(const struct function_index *index);

// For each of `old`, an index into `new` or NO_INDEX. No function is used twice.
// `old` need hold only the functions that ran; `new` should hold all.
uint32_t *match_functions(const outlined_function_vector *old, struct function_index *new,
                          struct arena *arena);
