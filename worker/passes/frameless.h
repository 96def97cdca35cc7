// The part of a function that can be inlined: the hot blocks that it runs, from its entry on,
// without touching its frame. For a leaf that is all of it; for others, an early return or a test
// before a tail call.
#pragma once

#include "worker/ir/function.h"

struct frameless_part {
  index_vector blocks; // The entry first.
  index_vector exits;  // The blocks that those lead to, which the inlined code has to call.
  uint64_t bytes;
  struct inlining_offer offer;
};

// False if the function cannot be inlined, or nothing is to be gained. It must have its counts.
bool find_frameless_part(struct function *function, struct frameless_part *part);
