#include "common/model/counts.h"

#include "common/base/numbers.h"

RECORD_TYPE(counts, PACKED_FIELD(counts, edges), PACKED_FIELD(counts, entries),
            PACKED_FIELD(counts, samples), PACKED_FIELD(counts, branches),
            PACKED_FIELD(counts, ranges), UNSIGNED_FIELD(counts, approximate));

void count_vector_normalize(count_vector *counts) {
  vector_sort_by(counts, to);
  vector_sort(counts);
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
         !counts->branches.count && !counts->ranges.count;
}

struct counts counts_slice(const struct counts *counts, uint64_t start, uint64_t end) {
  struct counts slice = *counts;
  vector_slice(&slice.edges, &counts->edges, start, end);
  vector_slice(&slice.entries, &counts->entries, start, end);
  vector_slice(&slice.samples, &counts->samples, start, end);
  vector_slice(&slice.branches, &counts->branches, start, end);
  vector_slice(&slice.ranges, &counts->ranges, start, end);
  return slice;
}

static uint64_t add_counts(uint64_t total, const count_vector *counts) {
  vector_each (count, counts)
    total = add_saturating(total, count->count);
  return total;
}

uint64_t counts_weight(const struct counts *counts) {
  uint64_t weight = add_counts(0, &counts->edges);
  weight = add_counts(weight, &counts->entries);
  weight = add_counts(weight, &counts->samples);
  weight = add_counts(weight, &counts->branches);
  return add_counts(weight, &counts->ranges);
}
