// Counts by pair of addresses, in a hash table: memory follows the distinct pairs.
#pragma once

#include "common/model/counts.h"

// A zeroed tally is empty.
struct tally {
  struct arena arena;
  struct count *slots; // Free where `count` is zero.
  size_t capacity;
  size_t used;
};

void tally_add(struct tally *tally, uint64_t from, uint64_t to);
// Appends the pairs, in no order, and frees the tally. `counts` may be NULL.
void tally_finish(struct tally *tally, struct arena *arena, count_vector *counts);
