// Decides whether a dynamic loader gets the index of symbols (worker/runtime/index), and with it
// the stubs that ask the processor each question once (common/model/questions.h).
#include "coordinator/image/image_work.h"
#include "coordinator/image/link/link.h"
#include "coordinator/image/link/target.h"

static bool is_excluded(const struct image_work *work, uint32_t region) {
  vector_each (address, &work->job->excluded)
    if (region_at(&work->regions, *address) == region)
      return true;
  return false;
}

static const char *find_obstacle(const struct image_work *work) {
  const struct loader_search *search = &work->loader_search;
  if (!search->calls.count)
    return search->doubt ? search->doubt : "it is not glibc's loader";
  if (!link_target_for(work->job->image->header.e_machine)->index_code.size)
    return "this bfarm was built without a compiler for its architecture";
  vector_each (call, &search->calls) {
    uint32_t caller = region_at(&work->regions, *call);
    if (caller == NO_INDEX || is_excluded(work, caller))
      return "the function that looks symbols up is excluded";
    uint32_t skip = work->regions.items[caller].skip;
    if (skip)
      return arena_format(work->arena, "the function that looks symbols up must stay as it is: %s",
                          skip_infos[skip].explanation);
  }
  return NULL;
}

// A copy would ask as often as the original, so a function with a stub gets none.
static void choose_questions(struct image_work *work) {
  question_vector *questions = &work->loader_search.questions;
  size_t kept = 0;
  vector_each (question, questions) {
    uint32_t index = region_at(&work->regions, question->address);
    if (!switch_on(&work->job->recipe, SWITCH_REMEMBER_CPUID) || index == NO_INDEX ||
        is_excluded(work, index))
      continue;
    struct region *region = &work->regions.items[index];
    if (region->skip && region->skip != SKIP_ASKS_PROCESSOR)
      continue;
    region->skip = SKIP_ASKS_PROCESSOR;
    questions->items[kept++] = *question;
  }
  questions->count = kept;
}

// The callers get no copies, so that the patched calls are the only ones. The search itself may.
const char *choose_index(struct image_work *work) {
  if (!may_get_index(work->job->image, &work->job->recipe))
    return NULL;
  const char *obstacle = find_obstacle(work);
  if (obstacle)
    return arena_format(work->arena, "it gets no index of symbols: %s", obstacle);
  vector_each (call, &work->loader_search.calls)
    work->regions.items[region_at(&work->regions, *call)].skip = SKIP_CALLS_INDEX;
  choose_questions(work);
  work->gets_index = true;
  return NULL;
}
