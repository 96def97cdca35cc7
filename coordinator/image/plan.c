// Chooses the functions to copy. Code that does not run is best left where it is: it costs no time
// to rewrite, and no room in the output.
#include "coordinator/image/image_work.h"

enum {
  // So many sampled functions, and such a part of them, are split in a profile-guided build.
  LEAST_SPLIT_FUNCTIONS = 10,
  SPLIT_SHARE_DIVISOR = 3,
  // A call from old code to a copy costs a jump more. If more than a part in so many of the time
  // goes to functions that have no sample, that outweighs what is gained...
  MISSED_TIME_DIVISOR = 10,
  // ...except in functions with this many samples, and a part in so many of all.
  ENOUGH_SAMPLES = 6,
  ENOUGH_TIME_DIVISOR = 100,
  // Nearly all of a larger image is for other uses, so changing its calls costs more than it gains.
  MOST_CODE_TO_RETARGET = 8 << 20,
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

// The samples that a function needs to be copied. By Good and Turing, the share of time in
// functions with no sample is that of the functions with exactly one.
static uint64_t samples_needed(const struct image_work *work) {
  const struct counts *all = work->job->counts;
  if (!uses_profile(&work->job->recipe) || !all->samples.count)
    return 0;
  uint64_t one = counts_one_sample(all);
  uint64_t lonely = 0;
  uint64_t most = 0;
  vector_each (region, &work->regions) {
    struct counts counts = counts_of_region(work, region);
    uint64_t samples = counts_weight_in_samples(&counts);
    lonely += counts.samples.count && samples <= counts_lone_sample(all) ? samples : 0;
    most = max_u64(most, samples);
  }
  uint64_t total = counts_weight_in_samples(all);
  uint64_t enough = max_u64(multiply_saturating(ENOUGH_SAMPLES, one), total / ENOUGH_TIME_DIVISOR);
  return lonely > total / MISSED_TIME_DIVISOR ? min_u64(enough, most) : 0;
}

static bool is_worth_copying(const struct counts *counts, uint64_t needed) {
  return !counts_empty(counts) &&
         (!counts->samples.count || counts_weight_in_samples(counts) >= needed);
}

void plan_functions(struct image_work *work) {
  vector_each (address, &work->job->excluded) {
    uint32_t region = region_at(&work->regions, *address);
    if (region != NO_INDEX)
      work->regions.items[region].skip = SKIP_EXCLUDED;
  }
  work->is_planned = arena_new_array(work->arena, bool, work->regions.count);
  work->is_rare = find_rare_functions(work);
  uint64_t needed = samples_needed(work);
  for (uint32_t i = 0; i < work->regions.count; i++) {
    struct counts counts = counts_of_region(work, &work->regions.items[i]);
    if (work->job->recipe.functions == COPY_ALL ||
        (is_worth_copying(&counts, needed) && !work->is_rare[i]))
      plan(work, i);
  }
  plan_returning_parts(work);
}

// Samples miss short functions, so what sampled code calls is copied too.
bool plan_callees(struct image_work *work) {
  if (samples_needed(work))
    return false;
  vector_each (fragment, &work->fragments)
    vector_each (call, &fragment->calls) {
      uint32_t callee = region_at(&work->regions, call->target);
      if (callee != NO_INDEX && !work->is_rare[callee])
        plan(work, callee);
    }
  plan_returning_parts(work);
  return work->planned.count > 0;
}

// Use is wider than any training, so old code runs too, and with a thin profile much of it.
void suit_old_calls(const struct image_work *work, struct recipe *recipe) {
  uint64_t bytes = 0;
  vector_each (region, &work->regions)
    bytes += region->size;
  if (bytes > MOST_CODE_TO_RETARGET && !samples_needed(work))
    recipe->switches &= ~SWITCH_BIT(RETARGET_CALLS);
}

static bool is_rejoined(const struct image_work *work, const struct region *region) {
  reference_vector inward;
  vector_slice(&inward, &work->references, region->address + 1, region->address + region->size);
  vector_each (reference, &inward)
    if (reference->kind == REFERENCE_JUMP)
      return true;
  return false;
}

// With a profile, gcc splits most functions that run into parts that jump back and forth. Without
// one, it splits off little but paths that never return.
bool is_profile_outdone(const struct image_work *work) {
  const struct counts *all = work->job->counts;
  if (!uses_profile(&work->job->recipe) || !all->samples.count || all->entries.count ||
      all->ranges.count || all->carried.count)
    return false;
  size_t sampled = 0;
  size_t split = 0;
  vector_each (region, &work->regions) {
    if (counts_of_region(work, region).samples.count) {
      sampled++;
      split += is_rejoined(work, region);
    }
  }
  return split >= LEAST_SPLIT_FUNCTIONS && split > sampled / SPLIT_SHARE_DIVISOR;
}
