// Gives an output the owner, mode and extended attributes of its input.
#pragma once

#include "common/base/error.h"
#include "common/base/vector.h"

// Where the owner cannot be kept, set-id bits and capabilities are dropped, since they would grant
// the rights of whoever ran bfarm. Whatever is dropped is said in `warnings`. Call it once the
// content is complete: a write clears set-id bits and capabilities.
bool copy_attributes(const char *from, int to, struct arena *arena, text_vector *warnings,
                     struct error *error);
