#include "common/model/counts.h"

#include "common/base/numbers.h"

RECORD_TYPE(counts, PACKED_FIELD(counts, edges), PACKED_FIELD(counts, entries),
            PACKED_FIELD(counts, samples), PACKED_FIELD(counts, branches),
            PACKED_FIELD(counts, ranges), PACKED_FIELD(counts, carried),
            UNSIGNED_FIELD(counts, sample_weight), UNSIGNED_FIELD(counts, starts));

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

static uint64_t add_weight(uint64_t weight, const count_vector *counts, uint64_t rate) {
  return add_saturating(weight, multiply_saturating(count_vector_total(counts), rate));
}

uint64_t counts_weight(const struct counts *counts) {
  uint64_t weight = add_weight(0, &counts->edges, 1);
  weight = add_weight(weight, &counts->entries, 1);
  weight = add_weight(weight, &counts->carried, 1);
  weight = add_weight(weight, &counts->samples, EDGES_PER_SAMPLE);
  weight = add_weight(weight, &counts->branches, EXECUTIONS_PER_BRANCH_RECORD);
  return add_weight(weight, &counts->ranges, EXECUTIONS_PER_BRANCH_RECORD);
}
