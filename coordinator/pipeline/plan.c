// Chooses the functions to copy. Code that does not run is best left where it is: it costs no time
// to rewrite, and no room in the output.
#include "coordinator/pipeline/image_work.h"

enum {
  // Samples miss short functions, so what sampled code calls is copied too, to this depth.
  CALLEE_ROUNDS = 1,
};

static void plan(struct image_work *work, uint32_t region) {
  if (region == NO_INDEX || work->is_planned[region])
    return;
  work->is_planned[region] = true;
  vector_push(work->arena, &work->planned, region);
}

// A split-off part that jumps back into the original would leave the rest of that call, hot loops
// and all, running in old text. Its copy jumps into the function's copy instead.
static void plan_returning_parts(struct image_work *work) {
  for (size_t i = 0; i < work->planned.count; i++) {
    const struct region *region = &work->regions.items[work->planned.items[i]];
    reference_vector inward;
    vector_slice(&inward, &work->references, region->address, region->address + region->size);
    vector_each (reference, &inward)
      if (reference->kind == REFERENCE_JUMP)
        plan(work, region_at(&work->regions, reference->source));
  }
}

void plan_functions(struct image_work *work) {
  vector_each (address, &work->job->excluded) {
    uint32_t region = region_at(&work->regions, *address);
    if (region != NO_INDEX)
      work->regions.items[region].skip = SKIP_EXCLUDED;
  }
  work->is_planned = arena_new_array(work->arena, bool, work->regions.count);
  for (uint32_t i = 0; i < work->regions.count; i++) {
    struct counts counts = counts_of_region(work, &work->regions.items[i]);
    if (work->job->options.mode != MODE_OPTIMIZE || !counts_empty(&counts))
      plan(work, i);
  }
  plan_returning_parts(work);
}

bool plan_callees(struct image_work *work, unsigned round) {
  if (round >= CALLEE_ROUNDS)
    return false;
  vector_each (fragment, &work->fragments)
    vector_each (call, &fragment->calls)
      plan(work, region_at(&work->regions, call->target));
  plan_returning_parts(work);
  return work->planned.count > 0;
}
