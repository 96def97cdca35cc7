// Pointers to code that no relocation announces.
#pragma once

#include "worker/ir/input.h"

// Appends what one section of data may say of code. The input's regions must have been found.
void find_bare_pointers(const struct input *input, const struct section *section,
                        struct arena *arena, reference_vector *references);
