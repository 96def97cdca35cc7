// What must stay in place in glibc's dynamic loader.
#pragma once

#include "worker/ir/input.h"

// Does nothing to other images. `exported` are the dynamic symbols.
void restrict_glibc_loader(const struct input *input, const symbol_vector *exported,
                           struct arena *arena, struct survey_reply *reply);
