// Which bytes of an image the loader changes. The file does not say what they will hold, so they
// must be neither copied nor moved.
#pragma once

#include "common/elf/image.h"

struct relocated_range {
  uint64_t start;
  uint64_t end;
};

// Start one as zeros. The relocations are read when a question first needs them, which for most
// images is never.
struct relocated {
  bool is_read;
  VECTOR(struct relocated_range) ranges; // Rising and disjoint.
};

// Whether the loader could write at `address`: in a writable segment, or with text relocations.
bool may_be_relocated(const struct image *image, uint64_t address);

// Whether it writes any of the range, which lies in one segment. True if that cannot be told.
bool is_relocated(struct relocated *relocated, const struct image *image, uint64_t address,
                  uint64_t size, struct arena *arena);
