// Chooses what may be inlined. That takes the call graph and what each callee offers, which only
// fragments show. So the callers that can gain are rewritten a second time, with their callees.
#include "coordinator/image/image_work.h"

// Each byte that is added must save a part in so many of all calls. That also bounds the growth.
#define PRICE_DIVISOR (1 << 22)
enum {
  LEAST_PRICE = 20,
  MOST_CALLEES = 256,
};

// A debugger must be able to stop in what is inlined. It looks names up in the caller's unit there,
// and in that unit's language.
static bool suits_debuggers(const struct image_work *work, uint64_t caller, uint64_t callee) {
  if (!switch_on(&work->job->recipe, SWITCH_KEEP_BREAKPOINTS))
    return true;
  const struct described_function *outer = vector_find(&work->described, caller);
  const struct described_function *inner = vector_find(&work->described, callee);
  return outer && inner && inner->may_be_inlined && (outer->is_cplusplus || !inner->is_cplusplus) &&
         (outer->unit == inner->unit || (!outer->has_namesakes && !inner->has_namesakes));
}

static bool is_candidate(const struct image_work *work, const struct call_weight *call) {
  if (call->count < work->price)
    return false;
  const struct fragment *callee = vector_find(&work->fragments, call->target);
  return callee && !callee->skip && is_worth_inlining(callee->offer, call->count, work->price);
}

static void add_callees(const struct image_work *work, const struct fragment *caller,
                        uint64_t outermost, address_vector *found) {
  vector_each (call, &caller->calls) {
    bool is_new = found->count < MOST_CALLEES && is_candidate(work, call) &&
                  suits_debuggers(work, outermost, call->target);
    for (size_t i = 0; is_new && i < found->count; i++)
      is_new = found->items[i] != call->target;
    if (is_new)
      vector_push(work->arena, found, call->target);
  }
}

static address_vector find_callees(struct image_work *work, const struct fragment *caller) {
  address_vector found = {0};
  add_callees(work, caller, caller->address, &found);
  for (size_t i = 0; i < found.count; i++)
    add_callees(work, &work->fragments.items[vector_lower_bound(&work->fragments, found.items[i])],
                caller->address, &found);
  vector_sort(&found);
  return found;
}

static uint64_t find_price(const struct image_work *work) {
  if (switch_on(&work->job->recipe, SWITCH_EAGER))
    return 0;
  uint64_t calls = 0;
  vector_each (fragment, &work->fragments)
    calls = add_saturating(calls, fragment->figures.entries);
  return max_u64(LEAST_PRICE, calls / PRICE_DIVISOR);
}

bool plan_inlining(struct image_work *work) {
  if (!switch_on(&work->job->recipe, SWITCH_INLINE_CALLS))
    return false;
  work->forgoes_inlining = work->diverts_signals;
  if (work->forgoes_inlining)
    return false;
  work->price = find_price(work);
  work->callees = arena_new_array(work->arena, address_vector, work->regions.count);
  vector_each (fragment, &work->fragments) {
    uint32_t region = region_at(&work->regions, fragment->address);
    work->callees[region] = find_callees(work, fragment);
    if (work->callees[region].count)
      vector_push(work->arena, &work->planned, region);
  }
  size_t kept = 0;
  vector_each (fragment, &work->fragments)
    if (!work->callees[region_at(&work->regions, fragment->address)].count)
      work->fragments.items[kept++] = *fragment;
  work->fragments.count = kept;
  return work->planned.count > 0;
}
