// Where addresses are formed from pages, a compiler keeps a page, or one address among a file's
// variables, in a register for a whole function, and reaches many variables from it.
#pragma once

#include "worker/ir/target.h"

struct anchored {
  register_set known;
  register_set pages; // Of those.
  uint64_t addresses[STEP_TEMPORARY + 1];
};

// Starts as zeros.
struct anchors {
  struct anchored now;
  struct anchored branched; // At the last branch, from where what follows a jump is reached.
  uint64_t next;            // The address of the instruction that they hold for.
};

// Takes the instructions of a function in turn. Gives this one's loads of words and sums that go by
// such a register, each with the whole address as its offset.
void follow_anchors(struct anchors *anchors, struct input *input,
                    const struct scanned_region *region, const struct instruction *instruction,
                    struct steps *anchored);
