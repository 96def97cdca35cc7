// What is known about how often an image's code ran. Addresses are the image's own virtual
// addresses, as its program headers give them.
#pragma once

#include "common/base/vector.h"
#include "common/wire/record.h"

struct count {
  uint64_t from;
  uint64_t to;
  uint64_t count;
};
// By `from`, then `to`; each pair once.
typedef VECTOR(struct count) count_vector;

struct counts {
  // Exact, from instrumentation. From the last instruction of a block to the first of the next,
  // taken or not, in this function or another. Calls and returns are not edges.
  count_vector edges;
  // Exact too. Arrivals at `from` from outside the function's own graph: calls, landing pads,
  // jumps from other functions. `to` is zero.
  count_vector entries;
  // Timer or event samples at `from`. `to` is zero.
  count_vector samples;
  // From branch records: taken branches, calls and returns. `to` is zero outside the image.
  count_vector branches;
  // From branch records: straight runs from a branch's target to the next taken branch.
  count_vector ranges;
  // The edges and entries were carried over from another build, so flow need not balance and a
  // missing count proves nothing.
  bool approximate;
};
extern const struct record_type counts_type;

// Sorts, and adds up equal pairs.
void count_vector_normalize(count_vector *counts);
bool counts_empty(const struct counts *counts);
// Borrows the records whose `from` lies in [start, end).
struct counts counts_slice(const struct counts *counts, uint64_t start, uint64_t end);
// One number for how much ran, to compare functions of one image.
uint64_t counts_weight(const struct counts *counts);
