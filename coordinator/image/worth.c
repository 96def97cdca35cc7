// Exact counts show which copies would cost more than they gain. A copy takes room in the file, and
// a process pays for the pages and mappings of copies as well as for those of the old code.
#include "coordinator/image/image_work.h"

enum {
  // Two more mappings and three or four page faults take a process some 30 microseconds, and copies
  // gain well under a nanosecond on an edge.
  EDGES_TO_REPAY_A_START = 100000,
  // Fewer starts may be those of a small sample of long work.
  LEAST_STARTS = 4,
  // A library that has done no more has only been initialized.
  EDGES_OF_INITIALIZERS = 500,
  // Less code than this is too little to be worth choosing from.
  FEW_PAGES = 16 << 10,
  // A function is rare if it has taken fewer edges than this for each of its bytes...
  RARE_EDGES_PER_BYTE = 32,
  // ...and the rarest are left until they make up a part in so many of all edges. Real work leans
  // on them more than training did: four times that part costs clang 2% of its time.
  RARE_SHARE_DIVISOR = 4000,
  DENSITY_SCALE = 1024,
};

struct ranked_region {
  uint64_t density; // Edges for each DENSITY_SCALE bytes.
  uint64_t weight;
  uint32_t index;
};

static bool may_judge(const struct image_work *work) {
  const struct counts *counts = work->job->counts;
  const struct recipe *recipe = &work->job->recipe;
  return uses_profile(recipe) && !switch_on(recipe, SWITCH_EAGER) && !counts_empty(counts) &&
         !counts->samples.count && !counts->branches.count && !counts->ranges.count;
}

bool runs_too_briefly(const struct image_work *work) {
  uint64_t code = 0;
  vector_each (region, &work->regions)
    code += region->size;
  if (!may_judge(work) || code < FEW_PAGES)
    return false;
  const struct counts *counts = work->job->counts;
  uint64_t edges = counts_weight(counts);
  uint64_t one = (uint64_t)1 << counts_exact_bits(counts);
  if (counts->starts >= LEAST_STARTS * one)
    return scale_saturating(edges, one, counts->starts) < EDGES_TO_REPAY_A_START;
  return edges < EDGES_OF_INITIALIZERS && image_has_tag(work->job->image, DT_SONAME);
}

bool *find_rare_functions(const struct image_work *work) {
  bool *is_rare = arena_new_array(work->arena, bool, work->regions.count);
  VECTOR(struct ranked_region) ranked = {0};
  uint64_t bytes = 0;
  for (uint32_t i = 0; may_judge(work) && i < work->regions.count; i++) {
    const struct region *region = &work->regions.items[i];
    struct counts counts = counts_of_region(work, region);
    uint64_t weight = counts_weight(&counts);
    if (!weight)
      continue;
    bytes += region->size;
    vector_push(work->arena, &ranked,
                {scale_saturating(weight, DENSITY_SCALE, region->size), weight, i});
  }
  if (bytes < FEW_PAGES)
    return is_rare;
  vector_sort(&ranked);
  uint64_t allowance = counts_weight(work->job->counts) / RARE_SHARE_DIVISOR;
  vector_each (next, &ranked) {
    if (next->density / DENSITY_SCALE >= RARE_EDGES_PER_BYTE || next->weight > allowance)
      break;
    allowance -= next->weight;
    is_rare[next->index] = true;
  }
  return is_rare;
}
