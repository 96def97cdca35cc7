#include "coordinator/image/pipeline.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "coordinator/image/debug.h"
#include "coordinator/image/image_work.h"
#include "coordinator/image/link/link.h"
#include "coordinator/image/verify/verify.h"

static const char *const lack_of_copies[REASON_COUNT] = {
    [REASON_COMPILER_PROFILE] = (OUTDONE_REASON),
    [REASON_RUNS_BRIEFLY] = "processes run too little of it to repay the mapping of copies",
    [REASON_ALL_SKIPPED] = "every function that would be moved is skipped",
    [REASON_NO_HOT_FUNCTION] = "the profile has no counts in its functions",
};

enum {
  // Each link drops every function that it finds wanting, so a second nearly always succeeds.
  MOST_LINKS = 8,
  MOST_VERIFIER_WARNINGS = 20,
};

struct pipeline {
  struct image_job job; // With the recipe that suits the image.
  struct image_work work;
  struct arena *arena; // The result's.
  struct image_result *result;
  struct error error;
  enum reason_code why_no_copies; // Although it has a profile. Mostly none.

  // Of the latest link.
  struct arena link_arena;
  struct linked linked;
  struct debug_outcome debug;
  verify_failure_vector failures;
};

static bool conclude(struct pipeline *pipeline, enum image_status status, enum reason_code code,
                     const char *reason) {
  pipeline->result->code = code;
  pipeline->result->status = status;
  pipeline->result->reason = arena_text(pipeline->arena, reason);
  return true;
}

static void warn(struct pipeline *pipeline, const char *warning) {
  vector_push(pipeline->arena, &pipeline->result->warnings, arena_text(pipeline->arena, warning));
}

static bool make_fragments(struct image_work *work, struct error *error) {
  plan_functions(work);
  if (!rewrite_in_workers(work, error) || (plan_callees(work) && !rewrite_in_workers(work, error)))
    return false;
  return find_described(work, error) && (!plan_inlining(work) || rewrite_in_workers(work, error));
}

static bool any_copy(const struct image_work *work) {
  vector_each (fragment, &work->fragments)
    if (!fragment->skip)
      return true;
  return false;
}

static void drop_function(struct image_work *work, uint64_t address, enum skip_reason reason) {
  struct fragment *fragment = vector_find(&work->fragments, address);
  if (fragment)
    fragment->skip = reason;
}

static bool link_output(struct pipeline *pipeline) {
  const struct image_job *job = &pipeline->job;
  const struct image_work *work = &pipeline->work;
  arena_release(&pipeline->link_arena);
  if (ftruncate(job->output, 0))
    return fail_errno(&pipeline->error, "cannot write the output");
  const struct link_job link = {job->image,       job->name.digest,
                                job->path,        &job->recipe,
                                &work->fragments, &work->references,
                                &work->old_calls, job->output,
                                job->threads,     work->gets_index ? &work->loader_search : NULL};
  return link_image(&link, &pipeline->link_arena, &pipeline->linked, &pipeline->error);
}

// Returns whether there are any.
static bool drop_out_of_reach(struct pipeline *pipeline) {
  vector_each (address, &pipeline->linked.out_of_reach)
    drop_function(&pipeline->work, *address, SKIP_OUT_OF_REACH);
  return pipeline->linked.out_of_reach.count;
}

static bool update_debug_data(struct pipeline *pipeline) {
  return debug_in_workers(&pipeline->work, &pipeline->linked, &pipeline->link_arena,
                          &pipeline->debug, &pipeline->error);
}

static bool verify(struct pipeline *pipeline) {
  const struct image_job *job = &pipeline->job;
  const struct verify_job check = {job->image, job->name, job->output_path,
                                   switch_on(&job->recipe, SWITCH_BIND_LOCALLY), job->threads};
  return verify_output(pipeline->work.workers, &check, &pipeline->link_arena, &pipeline->failures,
                       &pipeline->work.retries, &pipeline->error);
}

// Returns whether there are any.
static bool drop_unverified(struct pipeline *pipeline) {
  vector_each (failure, &pipeline->failures) {
    drop_function(&pipeline->work, failure->function, SKIP_NOT_VERIFIED);
    if (pipeline->result->warnings.count < MOST_VERIFIER_WARNINGS)
      warn(pipeline,
           arena_format(&pipeline->link_arena, "the copy of %#" PRIx64 " failed verification: %s",
                        failure->function, failure->message));
  }
  return pipeline->failures.count;
}

static enum reason_code explain_lack_of_copies(const struct pipeline *pipeline) {
  if (pipeline->why_no_copies)
    return pipeline->why_no_copies;
  return pipeline->work.fragments.count ? REASON_ALL_SKIPPED : REASON_NO_HOT_FUNCTION;
}

static bool describe_no_output(struct pipeline *pipeline) {
  enum reason_code code = explain_lack_of_copies(pipeline);
  if (!pipeline->why_no_copies)
    list_functions(&pipeline->work, pipeline->arena, pipeline->result);
  return conclude(pipeline, STATUS_UNCHANGED, code, lack_of_copies[code]);
}

static bool describe_output(struct pipeline *pipeline) {
  const struct linked *linked = &pipeline->linked;
  struct image_result *result = pipeline->result;
  struct stat status;
  if (fstat(pipeline->job.output, &status))
    return fail_errno(&pipeline->error, "cannot read the output");
  if (linked->warning)
    warn(pipeline, linked->warning);
  if (pipeline->work.forgoes_inlining)
    warn(pipeline, "nothing is inlined, since a signal handler may return on behalf of a function");
  vector_each (warning, &pipeline->debug.warnings)
    warn(pipeline, *warning);
  result->status = STATUS_REWRITTEN;
  result->code = any_copy(&pipeline->work) ? REASON_NONE : explain_lack_of_copies(pipeline);
  result->build_id = bytes_copy(pipeline->arena, linked->build_id);
  result->wrote_debug_output = pipeline->debug.wrote_debug_output;
  result->figures.tables = linked->tables;
  result->figures.has_index = pipeline->work.gets_index;
  result->figures.size_after = (uint64_t)status.st_size;
  list_functions(&pipeline->work, pipeline->arena, result);
  measure_output(&pipeline->work, &linked->map, &result->figures);
  return true;
}

static bool run_pipeline(struct pipeline *pipeline) {
  struct image_work *work = &pipeline->work;
  struct error *error = &pipeline->error;

  // Leave out the passes that would spoil the image's breakpoints.
  if (!suit_debuggers(work, &pipeline->job.recipe, error))
    return false;

  // Find its functions, and all that refers to them.
  if (!survey_in_workers(work, error))
    return false;
  if (work->refusal)
    return conclude(pipeline, STATUS_REFUSED, work->refusal_code, work->refusal);
  if (!work->regions.count)
    return conclude(pipeline, STATUS_UNCHANGED, REASON_NO_FUNCTIONS,
                    "no unwind record or symbol shows a function");
  pipeline->why_no_copies = is_profile_outdone(work) ? REASON_COMPILER_PROFILE
                            : runs_too_briefly(work) ? REASON_RUNS_BRIEFLY
                                                     : REASON_NONE;
  const char *lack_of_index = choose_index(work);
  if (lack_of_index)
    warn(pipeline, lack_of_index);

  // Choose functions and copy each one. Then find the calls that old code makes to them.
  suit_old_calls(work, &pipeline->job.recipe);
  if (!pipeline->why_no_copies && (!make_fragments(work, error) || !find_old_calls(work, error)))
    return false;

  // Put the copies into an output. One that is found wanting is dropped, and the rest linked anew.
  for (unsigned links = 0; links < MOST_LINKS; links++) {
    if (!any_copy(work) && !may_pay_without_copies(work->job->image, &work->job->recipe))
      return describe_no_output(pipeline);
    if (!link_output(pipeline))
      return false;
    if (pipeline->linked.refusal)
      return conclude(pipeline, STATUS_REFUSED, REASON_LAYOUT, pipeline->linked.refusal);
    if (!pipeline->linked.pays)
      return describe_no_output(pipeline);
    if (drop_out_of_reach(pipeline))
      continue;

    // Debug data comes first, so that the verifier sees the very file that is published.
    if (!update_debug_data(pipeline) || !verify(pipeline))
      return false;
    if (!drop_unverified(pipeline))
      return describe_output(pipeline);
  }
  return fail(error, "functions still had to be dropped after %d links", MOST_LINKS);
}

void rewrite_image(struct pool_client *workers, const struct image_job *job, struct arena *arena,
                   struct image_result *result) {
  *result = (struct image_result){.figures.size_before = job->image->file.bytes.size};
  struct arena scratch = {0};
  struct pipeline pipeline = {.job = *job,
                              .work = {.arena = &scratch, .workers = workers, .job = &pipeline.job},
                              .arena = arena,
                              .result = result};
  if (!run_pipeline(&pipeline))
    conclude(&pipeline, STATUS_FAILED, pipeline.error.cause ? REASON_SYSTEM_ERROR : REASON_FAILED,
             pipeline.error.text);
  result->retries = pipeline.work.retries;
  result->debug_setbacks = pipeline.work.debug_setbacks;
  arena_release(&pipeline.link_arena);
  arena_release(&scratch);
}
