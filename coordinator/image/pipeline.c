#include "coordinator/image/pipeline.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "coordinator/image/debug/debug.h"
#include "coordinator/image/image_work.h"
#include "coordinator/image/link/link.h"
#include "coordinator/image/verify/verify.h"

enum {
  // Each link drops every function that it finds wanting, so a second nearly always succeeds.
  MOST_LINKS = 8,
  MOST_VERIFIER_WARNINGS = 20,
};

static bool conclude(struct image_result *result, struct arena *arena, enum image_status status,
                     const char *reason) {
  result->status = status;
  result->reason = arena_text(arena, reason);
  return true;
}

static bool make_fragments(struct image_work *work, struct error *error) {
  plan_functions(work);
  unsigned round = 0;
  do {
    if (!rewrite_in_workers(work, error))
      return false;
  } while (plan_callees(work, round++));
  return (!plan_inlining(work) || rewrite_in_workers(work, error)) && find_old_calls(work, error);
}

static bool any_copy(const struct image_work *work) {
  vector_each (fragment, &work->fragments)
    if (!fragment->skip)
      return true;
  return false;
}

static void drop_function(struct image_work *work, uint64_t address, enum skip_reason reason) {
  size_t index = vector_lower_bound(&work->fragments, address);
  if (index < work->fragments.count && work->fragments.items[index].address == address)
    work->fragments.items[index].skip = reason;
}

static bool describe_output(struct image_work *work, const struct linked *linked,
                            struct arena *arena, struct image_result *result, struct error *error) {
  result->build_id = (struct bytes){arena_copy(arena, linked->build_id.data, linked->build_id.size),
                                    linked->build_id.size};
  if (linked->warning)
    vector_push(arena, &result->warnings, arena_text(arena, linked->warning));
  if (!debug_update(work->job, &linked->map, &work->fragments, arena, result, error))
    return false;
  struct stat status;
  if (fstat(work->job->output, &status))
    return fail_errno(error, "cannot read the output");
  result->status = STATUS_REWRITTEN;
  result->figures.size_after = (uint64_t)status.st_size;
  list_functions(work, arena, result);
  measure_output(work, &linked->map, &result->figures);
  return true;
}

static void drop_unverified(struct image_work *work, const verify_failure_vector *failures,
                            struct arena *arena, struct image_result *result) {
  vector_each (failure, failures) {
    drop_function(work, failure->function, SKIP_NOT_VERIFIED);
    if (result->warnings.count < MOST_VERIFIER_WARNINGS)
      vector_push(arena, &result->warnings,
                  arena_format(arena, "the copy of %#" PRIx64 " failed verification: %s",
                               failure->function, failure->message));
  }
}

// Links once. Sets `*done` unless functions had to be dropped, which calls for another link.
static bool try_link(struct image_work *work, struct arena *scratch, struct arena *arena,
                     struct image_result *result, bool *done, struct error *error) {
  const struct image_job *job = work->job;
  if (ftruncate(job->output, 0))
    return fail_errno(error, "cannot write the output");
  const struct link_job link = {job->image,       job->name.digest, job->path,
                                &job->recipe,     &work->fragments, &work->references,
                                &work->old_calls, job->output,      job->threads};
  struct linked linked;
  if (!link_image(&link, scratch, &linked, error))
    return false;
  if (linked.refusal)
    return *done = conclude(result, arena, STATUS_REFUSED, linked.refusal);
  vector_each (address, &linked.out_of_reach)
    drop_function(work, *address, SKIP_OUT_OF_REACH);
  if (linked.out_of_reach.count)
    return true;
  const struct verify_job check = {job->image, job->name, job->output_path,
                                   switch_on(&job->recipe, SWITCH_BIND_LOCALLY), job->threads};
  verify_failure_vector failures;
  if (!verify_output(work->workers, &check, scratch, &failures, &work->retries, error))
    return false;
  drop_unverified(work, &failures, arena, result);
  if (failures.count)
    return true;
  *done = true;
  return describe_output(work, &linked, arena, result, error);
}

static bool link_until_sound(struct image_work *work, struct arena *arena,
                             struct image_result *result, struct error *error) {
  for (unsigned attempt = 0; attempt < MOST_LINKS; attempt++) {
    if (!any_copy(work)) {
      list_functions(work, arena, result);
      return conclude(result, arena, STATUS_UNCHANGED,
                      work->fragments.count ? "every function that would be moved is skipped"
                                            : "the profile has no counts in its functions");
    }
    struct arena scratch = {0};
    bool done = false;
    bool linked = try_link(work, &scratch, arena, result, &done, error);
    arena_release(&scratch);
    if (!linked || done)
      return linked;
  }
  return fail(error, "functions still had to be dropped after %d links", MOST_LINKS);
}

static bool run_pipeline(struct image_work *work, struct arena *arena, struct image_result *result,
                         struct error *error) {
  if (!survey_in_workers(work, error))
    return false;
  if (work->refusal)
    return conclude(result, arena, STATUS_REFUSED, work->refusal);
  if (!work->regions.count)
    return conclude(result, arena, STATUS_UNCHANGED, "no unwind record or symbol shows a function");
  if (is_profile_outdone(work))
    return conclude(result, arena, STATUS_UNCHANGED,
                    "its compiler laid it out from a profile already, which plain samples would "
                    "only spoil; use instrumentation or branch records");
  return make_fragments(work, error) && link_until_sound(work, arena, result, error);
}

// The one part of a recipe that depends on what is in the image.
static bool suit_debuggers(struct image_job *job, struct error *error) {
  if (!switch_on(&job->recipe, SWITCH_KEEP_BREAKPOINTS))
    return true;
  enum debug_detail detail;
  if (!debug_detail_of(job, &detail, error))
    return false;
  recipe_keep_breakpoints(&job->recipe, detail);
  return true;
}

void rewrite_image(struct pool_client *workers, const struct image_job *job, struct arena *arena,
                   struct image_result *result) {
  *result = (struct image_result){.figures.size_before = job->image->file.bytes.size};
  struct arena scratch = {0};
  struct image_job adjusted = *job;
  struct image_work work = {.arena = &scratch, .workers = workers, .job = &adjusted};
  struct error error;
  if (!suit_debuggers(&adjusted, &error) || !run_pipeline(&work, arena, result, &error))
    conclude(result, arena, STATUS_FAILED, error.text);
  result->retries = work.retries;
  arena_release(&scratch);
}
