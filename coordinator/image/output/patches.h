// Copying the input to the output with a few bytes changed, without bringing it into memory.
#pragma once

#include "common/base/file.h"
#include "common/base/vector.h"

struct patch {
  uint64_t offset; // In the input file.
  uint32_t size;
  uint32_t content; // Where its bytes start in `contents`.
};

// Start one as `{.contents.arena = arena}`.
struct patches {
  VECTOR(struct patch) list;
  struct buffer contents;
};

void patches_add(struct patches *patches, uint64_t offset, struct bytes bytes);

// Applies to a copy from copy_between_files() the patches that start in the range. Their list must
// be sorted.
bool patch_copy(const struct patches *patches, int input, uint64_t from, uint64_t size, int output,
                uint64_t to, struct error *error);
