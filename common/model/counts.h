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

// Typical rates, by which profiles of different kinds add up: what one record stands for.
#define INSTRUCTIONS_PER_SAMPLE ((uint64_t)1 << 19)
#define EDGES_PER_SAMPLE ((uint64_t)1 << 17)
#define EXECUTIONS_PER_BRANCH_RECORD ((uint64_t)1 << 12)

// Weights and fading make fractions of counts. The unit of a branch record then equals that of an
// exact count, which needs the wider range.
#define SAMPLED_FRACTION_BITS 24
#define EXACT_FRACTION_BITS 12

struct counts {
  // Exact, from instrumentation. From the last instruction of a block to the first of the next,
  // taken or not, in this function or another. Returns are not edges, nor are calls, but for
  // an indirect call or tail call to its usual target, counted by its lead over all others.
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
  // Exact counts of a function that has changed since, in the form of `edges`. Flow need not
  // balance, and a missing count proves nothing, so zeros are kept. `to` is zero where it is lost.
  count_vector carried;
  // What one sample counts for in `samples`, if profiles were merged with weights. Zero means one.
  uint64_t sample_weight;
  // How many processes loaded the image while the exact counts were taken. Zero if unknown.
  uint64_t starts;
  // All the above are then fixed-point: `samples`, `branches`, `ranges` and `sample_weight` with
  // SAMPLED_FRACTION_BITS, and the rest with EXACT_FRACTION_BITS.
  bool has_fractions;
};
extern const struct record_type counts_type;

// The vectors of a struct counts, by number.
#define COUNT_VECTORS 6
count_vector *counts_vector(struct counts *counts, size_t which);
uint64_t count_vector_total(const count_vector *counts);

static inline unsigned counts_sampled_bits(const struct counts *counts) {
  return counts->has_fractions ? SAMPLED_FRACTION_BITS : 0;
}

static inline unsigned counts_exact_bits(const struct counts *counts) {
  return counts->has_fractions ? EXACT_FRACTION_BITS : 0;
}

// What turns the count of a branch record into the unit of exact counts.
static inline uint64_t counts_branch_rate(const struct counts *counts) {
  return EXECUTIONS_PER_BRANCH_RECORD >> (counts_sampled_bits(counts) - counts_exact_bits(counts));
}

// The fraction bits of a vector, by number.
unsigned counts_bits(const struct counts *counts, size_t which);
// In `samples`, what one sample counts for, and the most that is still taken for a single one.
uint64_t counts_one_sample(const struct counts *counts);
uint64_t counts_lone_sample(const struct counts *counts);

// Sorts, and adds up equal pairs.
void count_vector_normalize(count_vector *counts);
bool counts_empty(const struct counts *counts);
// Borrows the records whose `from` lies in [start, end).
struct counts counts_slice(const struct counts *counts, uint64_t start, uint64_t end);
// One number for how much ran, in edges taken, to compare functions of one image.
uint64_t counts_weight(const struct counts *counts);
// The same in the unit of `samples`.
uint64_t counts_weight_in_samples(const struct counts *counts);
