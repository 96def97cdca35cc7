#include "common/model/counts.h"

#include "common/base/numbers.h"

RECORD_TYPE(counts, PACKED_FIELD(counts, edges), PACKED_FIELD(counts, entries),
            PACKED_FIELD(counts, samples), PACKED_FIELD(counts, branches),
            PACKED_FIELD(counts, ranges), PACKED_FIELD(counts, carried),
            UNSIGNED_FIELD(counts, sample_weight), UNSIGNED_FIELD(counts, starts),
            UNSIGNED_FIELD(counts, has_fractions));

// Few counts share a `from`, so the minor key is cheaper to sort last, and in place.
static void sort_counts(count_vector *counts) {
  vector_sort(counts);
  for (size_t first = 0, end = 0; first < counts->count; first = end) {
    bool rises = true;
    for (end = first + 1;
         end < counts->count && counts->items[end].from == counts->items[first].from; end++)
      rises &= counts->items[end - 1].to <= counts->items[end].to;
    if (!rises)
      sort_by_key(counts->items + first, end - first, sizeof(struct count),
                  offsetof(struct count, to));
  }
}

void count_vector_normalize(count_vector *counts) {
  sort_counts(counts);
  size_t kept = 0;
  vector_each (count, counts) {
    struct count *last = kept ? &counts->items[kept - 1] : NULL;
    if (last && last->from == count->from && last->to == count->to)
      last->count = add_saturating(last->count, count->count);
    else
      counts->items[kept++] = *count;
  }
  counts->count = kept;
}

bool counts_empty(const struct counts *counts) {
  return !counts->edges.count && !counts->entries.count && !counts->samples.count &&
         !counts->branches.count && !counts->ranges.count && !counts->carried.count;
}

struct counts counts_slice(const struct counts *counts, uint64_t start, uint64_t end) {
  struct counts slice = *counts;
  vector_slice(&slice.edges, &counts->edges, start, end);
  vector_slice(&slice.entries, &counts->entries, start, end);
  vector_slice(&slice.samples, &counts->samples, start, end);
  vector_slice(&slice.branches, &counts->branches, start, end);
  vector_slice(&slice.ranges, &counts->ranges, start, end);
  vector_slice(&slice.carried, &counts->carried, start, end);
  return slice;
}

count_vector *counts_vector(struct counts *counts, size_t which) {
  count_vector *vectors[COUNT_VECTORS] = {&counts->edges,    &counts->entries, &counts->samples,
                                          &counts->branches, &counts->ranges,  &counts->carried};
  return vectors[which];
}

uint64_t count_vector_total(const count_vector *counts) {
  uint64_t total = 0;
  vector_each (count, counts)
    total = add_saturating(total, count->count);
  return total;
}

unsigned counts_bits(const struct counts *counts, size_t which) {
  static const bool is_sampled[COUNT_VECTORS] = {false, false, true, true, true, false};
  return is_sampled[which] ? counts_sampled_bits(counts) : counts_exact_bits(counts);
}

uint64_t counts_one_sample(const struct counts *counts) {
  return counts->sample_weight ? counts->sample_weight : (uint64_t)1 << counts_sampled_bits(counts);
}

// Faded samples differ in weight, and the fresh ones lie above the mean.
uint64_t counts_lone_sample(const struct counts *counts) {
  uint64_t one = counts_one_sample(counts);
  return counts->has_fractions ? add_saturating(one, one / 2) : one;
}

static unsigned __int128 wide_total(const count_vector *counts) {
  unsigned __int128 total = 0;
  vector_each (count, counts)
    total += count->count;
  return total;
}

// In the unit of exact counts.
static unsigned __int128 wide_weight(const struct counts *counts) {
  unsigned __int128 records =
      wide_total(&counts->samples) * (EDGES_PER_SAMPLE / EXECUTIONS_PER_BRANCH_RECORD) +
      wide_total(&counts->branches) + wide_total(&counts->ranges);
  return wide_total(&counts->edges) + wide_total(&counts->entries) + wide_total(&counts->carried) +
         records * counts_branch_rate(counts);
}

uint64_t counts_weight(const struct counts *counts) {
  return shift_rounding_up(wide_weight(counts), counts_exact_bits(counts));
}

uint64_t counts_weight_in_samples(const struct counts *counts) {
  return saturate(wide_weight(counts) / counts_branch_rate(counts) /
                  (EDGES_PER_SAMPLE / EXECUTIONS_PER_BRANCH_RECORD));
}
