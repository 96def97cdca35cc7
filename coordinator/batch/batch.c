#include "coordinator/batch/batch.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "common/base/numbers.h"
#include "coordinator/batch/division.h"
#include "coordinator/batch/key.h"
#include "coordinator/batch/outputs.h"
#include "coordinator/batch/packages.h"
#include "coordinator/batch/process.h"
#include "coordinator/batch/schedule.h"
#include "coordinator/batch/settings.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/manifest/version_suffix.h"
#include "coordinator/report/merge.h"
#include "coordinator/report/summary.h"
#include "coordinator/trial/training.h"

enum {
  MEGABYTE_SHIFT = 20,
};

struct run {
  struct batch batch;
  input_vector inputs; // Of all parts.
  struct profile_sources sources;
  struct pass pass;
  uint64_t started_at;

  const char *part_report; // For the merge, if a part was asked for. Even 1/1 writes one.
  struct part_record record;
  bool withheld;
  enum batch_status failure; // What a step that returns false means.
  struct error error;
};

static bool reject(struct run *run) {
  run->failure = BATCH_REJECTED;
  return fail_within(&run->error, "%s", run->batch.manifest->name);
}

static double seconds_since(uint64_t start) {
  return (double)(uv_hrtime() - start) / 1e9;
}

// Paths in messages and reports are relative where they can be.
static const char *relative_to(const char *folder, const char *path) {
  const char *inside = path_inside(path, folder);
  return inside && *inside && folder[1] ? inside : path;
}

static void warn_of_each(struct batch *batch, const text_vector *warnings) {
  vector_each (warning, warnings)
    batch_warn(batch, *warning);
}

static void add_input(struct batch *batch, const struct input *input) {
  struct item item = {.input = *input, .root = batch->manifest->root, .outcome.path = input->path};
  if (input->kind == INPUT_PACKAGE) {
    vector_push(&batch->arena, &batch->packages, (struct package){.item = item});
    return;
  }
  vector_push(&batch->arena, &item.installed, input->path);
  vector_append(&batch->arena, &item.installed, input->hard_links.items, input->hard_links.count);
  vector_push(&batch->arena, &batch->images, item);
}

static bool is_part(const struct run *run) {
  return run->batch.request.part.count > 1;
}

// However a part ends, a merge must not take an earlier night's report for this one's.
static void forget_report(const struct run *run) {
  if (run->part_report && mark_is_on(&report_mark, run->part_report))
    unlink(run->part_report);
}

static bool check_report_name(const struct manifest *manifest, const input_vector *inputs,
                              struct error *error) {
  const char *name = path_inside(manifest->report, manifest->output);
  vector_each (input, inputs)
    if (name && input_has_name(input, name))
      return fail(error, "\"report\": %s is where an output goes; name another file",
                  manifest->report);
  return true;
}

static bool find_images(struct run *run) {
  struct batch *batch = &run->batch;
  struct part part = batch->request.part;
  text_vector warnings = {0};
  forget_report(run);
  if ((run->part_report && !mark_allows(&report_mark, run->part_report, &run->error)) ||
      !mark_allows(&report_mark, batch->manifest->report, &run->error) ||
      !find_inputs(batch->manifest, &batch->arena, &run->inputs, &warnings, &run->error) ||
      !check_report_name(batch->manifest, &run->inputs, &run->error))
    return !is_mishap(run->error.cause) && reject(run);
  find_idle_overrides(batch->manifest, &run->inputs, &batch->arena, &warnings);
  warn_of_each(batch, &warnings);
  const char *hides_updates =
      version_suffix_warning(batch->manifest->version_suffix, &batch->arena);
  if (hides_updates)
    batch_warn(batch, hides_updates);
  vector_each (input, &run->inputs)
    if (part_owns(part, input->path))
      add_input(batch, input);
  if (run->part_report)
    run->record.basis = part_bases(batch->manifest, &run->inputs, &warnings, part.count,
                                   &batch->arena)[part.index - 1];
  return true;
}

static bool open_state(struct run *run) {
  struct batch *batch = &run->batch;
  if (!take_turn(batch, &run->error))
    return false;
  forget_report(run);
  return own_build_digest(&batch->own_build, &run->error) &&
         workspace_open(batch->manifest->state, &batch->arena, &batch->workspace, &run->error);
}

static bool list_profiles(struct run *run) {
  struct batch *batch = &run->batch;
  text_vector warnings = {0};
  if (uses_profile(&mode_infos[run->pass.mode].recipe) &&
      !find_profiles(batch->manifest, &batch->arena, &run->sources, &warnings, &run->error))
    return reject(run);
  warn_of_each(batch, &warnings);
  if (run->part_report)
    run->record.profiles = profile_versions(&run->sources.files, &batch->arena);
  return true;
}

static bool unpack(struct run *run) {
  unpack_packages(&run->batch);
  return true;
}

// The commands cannot be made to pass. Nothing is published, but there is a report.
static bool withhold(struct run *run) {
  struct batch *batch = &run->batch;
  vector_each (item, &batch->images)
    if (item->outcome.status == STATUS_REWRITTEN)
      item_settle(batch, item, STATUS_FAILED, run->error.text);
  error_prefix(&run->error, "nothing was published");
  run->withheld = true;
  return false;
}

static bool train(struct run *run) {
  struct training training = {0};
  if (!run->batch.manifest->train.count)
    return true;
  if (!train_images(&run->batch, &training, &run->error))
    return withhold(run);
  run->record.any_instrumented = training.any_instrumented;
  run->record.any_trained = training.profile;
  if (training.profile)
    vector_push(&run->batch.arena, &run->sources.files, training.profile);
  return true;
}

static bool read_profiles(struct run *run) {
  struct batch *batch = &run->batch;
  if (!uses_profile(&mode_infos[run->pass.mode].recipe))
    return true;
  batch_progress(batch, &(struct progress){"reading profiles", 0, run->sources.files.count, ""});
  vector_push(&batch->arena, &run->sources.trees, batch->manifest->root);
  vector_push(&batch->arena, &run->sources.trees, batch->manifest->output);
  vector_each (input, &run->inputs)
    vector_push(&batch->arena, &run->sources.images, input->path);
  texts_sort(&run->sources.images);
  run->sources.threads = batch->request.jobs;
  run->pass.profiles = profiles_read(&run->sources, &run->error);
  if (!run->pass.profiles)
    return reject(run);
  text_vector warnings = profiles_warnings(run->pass.profiles);
  warn_of_each(batch, &warnings);
  if (profiles_file_count(run->pass.profiles) || batch->manifest->train.count)
    return true;
  error_set(&run->error, "\"profiles\" leads to no profile; run the instrumented images with "
                         "BFARM_PROFILE_DIR set, or use perf record");
  return reject(run);
}

static size_t count_status(const struct batch *batch, enum image_status status) {
  size_t count = 0;
  vector_each (item, &batch->images)
    count += item->outcome.status == status;
  vector_each (package, &batch->packages)
    count += package->item.outcome.status == status;
  return count;
}

static bool check_profiles_matched(struct run *run) {
  struct batch *batch = &run->batch;
  struct part_record *record = &run->record;
  record->has_profiles = run->pass.profiles && profiles_file_count(run->pass.profiles);
  if (!record->has_profiles)
    return true;
  record->unmatched = profiles_unmatched(run->pass.profiles, &batch->arena);
  record->any_matched = record->unmatched.count < profiles_file_count(run->pass.profiles);
  vector_each (path, &record->unmatched)
    *path = relative_to(batch->manifest->folder, *path);
  // The profile may be for another part's image, so this is for the merge to judge.
  if (is_part(run))
    return true;
  // A damaged image may be the one that they were meant for, and is the thing to report.
  if (!record->any_matched && !count_status(batch, STATUS_FAILED)) {
    error_set(&run->error, NO_MATCH_FORMAT, record->unmatched.items[0]);
    return reject(run);
  }
  batch->sweep.spare_all = !record->any_matched;
  text_vector warnings = describe_unmatched(&record->unmatched, &batch->arena);
  warn_of_each(batch, &warnings);
  return true;
}

static bool rewrite_images(struct run *run) {
  process_all(&run->batch, &run->pass);
  if (batch_cancelled(&run->batch) || check_profiles_matched(run))
    return true;
  // Images that were held back have yet to say why a profile did not suit them.
  vector_each (item, &run->batch.images)
    if (run->pass.hold || item->outcome.package)
      announce_item(&run->batch, item);
  return false;
}

static bool check(struct run *run) {
  return !run->pass.hold || check_images(&run->batch, &run->pass, &run->error) || withhold(run);
}

// Without checks, each image that is in no package was published as soon as it was finished.
static bool publish_held(struct run *run) {
  vector_each (item, &run->batch.images)
    if (run->pass.hold && !item->outcome.package)
      publish_item(&run->batch, item);
  repack_packages(&run->batch);
  return true;
}

// What a part has not published may yet apply, for all it knows. The merge decides.
static bool remove_leftovers(struct run *run) {
  struct batch *batch = &run->batch;
  cache_trim(&batch->cache);
  spare_failures(batch);
  batch->sweep.spare_all |= is_part(run);
  return withdraw_outputs(batch, &run->error);
}

static void summarize(struct run *run, const struct report *report, const char *report_path) {
  struct batch *batch = &run->batch;
  char current[PATH_MAX] = "/";
  if (!getcwd(current, sizeof current))
    current[1] = '\0';
  batch_say(batch, SEVERITY_SUMMARY, "%s (%.1f s)", describe_totals(report, &batch->arena),
            seconds_since(run->started_at));
  if (run->withheld)
    batch_say(batch, SEVERITY_SUMMARY, "report in %s", relative_to(current, report_path));
  else
    batch_say(batch, SEVERITY_SUMMARY, "output in %s, report in %s",
              relative_to(current, batch->manifest->output), relative_to(current, report_path));
}

static int compare_outcomes(const void *a, const void *b) {
  return strcmp((*(const struct outcome *const *)a)->path,
                (*(const struct outcome *const *)b)->path);
}

static void list_outcomes(struct batch *batch, struct report *report) {
  VECTOR(const struct outcome *) outcomes = {0};
  vector_each (item, &batch->images)
    vector_push(&batch->arena, &outcomes, &item->outcome);
  vector_each (package, &batch->packages)
    vector_push(&batch->arena, &outcomes, &package->item.outcome);
  if (outcomes.count)
    qsort(outcomes.items, outcomes.count, vector_item_size(&outcomes), compare_outcomes);
  vector_each (outcome, &outcomes) {
    json_t *image = outcome_to_json(*outcome);
    report_add(report, image);
    json_decref(image);
  }
}

static json_t *describe_part(struct run *run) {
  run->record.part = run->batch.request.part;
  run->record.current = run->batch.sweep.current;
  run->record.spared = run->batch.sweep.spared;
  return part_record_to_json(&run->record);
}

static bool write_to(struct run *run, const char *path, const struct report *report, json_t *head) {
  return folder_make(path_folder(&run->batch.arena, path), &run->error) &&
         mark_replace(&report_mark, path, report_finish(report, head), &run->error);
}

static bool write_report(struct run *run) {
  struct batch *batch = &run->batch;
  struct report report = {.images.arena = &batch->arena};
  if (!run->record.is_rejected)
    list_outcomes(batch, &report);
  const char *unchecked = describe_unchecked(&report, &batch->arena);
  if (unchecked && is_part(run))
    batch_say(batch, SEVERITY_WARNING, "%s", unchecked);
  else if (unchecked)
    batch_warn(batch, unchecked);
  batch->record.retries = batch->retries;
  vector_push(&batch->arena, &batch->record.timings,
              (struct timing){"total", seconds_since(run->started_at)});
  json_t *head = run_record_to_json(&batch->record, batch->manifest);
  const char *path = is_part(run) ? run->part_report : batch->manifest->report;
  bool written = is_part(run) || run->record.is_rejected || write_to(run, path, &report, head);
  if (written && run->part_report) {
    json_object_set_new(head, "part", describe_part(run));
    written = write_to(run, run->part_report, &report, head);
  }
  json_decref(head);
  if (written && !run->record.is_rejected)
    summarize(run, &report, path);
  return written;
}

// A rejected part writes a report too, from which the merge learns the cause.
static enum batch_status stop(struct run *run) {
  struct batch *batch = &run->batch;
  batch_say(batch, SEVERITY_ERROR, "%s", run->error.text);
  withdraw_outdated(batch);
  run->record.stopped = arena_text(&batch->arena, run->error.text);
  run->record.is_rejected = run->failure == BATCH_REJECTED;
  bool reports = run->withheld || (run->record.is_rejected && run->part_report && batch->has_turn);
  if (reports && !write_report(run))
    batch_say(batch, SEVERITY_ERROR, "%s", run->error.text);
  return run->failure;
}

static enum batch_status run_steps(struct run *run) {
  static const struct {
    bool (*run)(struct run *run);
    const char *timing;
  } steps[] = {
      {find_images, "find"},       {open_state, "wait"}, {list_profiles, "list"},
      {unpack, "unpack"},          {train, "train"},     {read_profiles, "profiles"},
      {rewrite_images, "rewrite"}, {check, "check"},     {publish_held, "publish"},
      {remove_leftovers, "clean"}, {write_report, NULL},
  };
  struct batch *batch = &run->batch;
  for (size_t i = 0; i < COUNT_OF(steps); i++) {
    uint64_t start = uv_hrtime();
    bool done = steps[i].run(run);
    if (steps[i].timing && batch_cancelled(batch))
      return BATCH_CANCELLED;
    if (!done)
      return stop(run);
    vector_push(&batch->arena, &batch->record.timings,
                (struct timing){steps[i].timing, seconds_since(start)});
  }
  return count_status(batch, STATUS_FAILED) ? BATCH_FAILED : BATCH_DONE;
}

static struct batch_request with_defaults(struct batch_request request) {
  if (!request.jobs)
    request.jobs = 1;
  if (!request.memory_budget)
    request.memory_budget = default_memory_budget();
  if (!request.part.count)
    request.part = (struct part){1, 1};
  return request;
}

enum batch_status batch_run(const struct batch_request *request) {
  const struct manifest *manifest = request->manifest;
  uint64_t megabytes = min_u64(manifest->cache_megabytes, UINT64_MAX >> MEGABYTE_SHIFT);
  struct run run = {
      .batch = {.request = with_defaults(*request),
                .manifest = manifest,
                .cache = {manifest->cache, megabytes << MEGABYTE_SHIFT},
                .lock = PTHREAD_MUTEX_INITIALIZER},
      .pass = {.mode = manifest->mode, .hold = manifest->check.count},
      .started_at = uv_hrtime(),
      .failure = BATCH_FAILED,
  };
  if (request->part.count)
    run.part_report = part_report_path(manifest->report, request->part, &run.batch.arena);
  enum batch_status status = run_steps(&run);
  if (run.pass.profiles)
    profiles_free(run.pass.profiles);
  site_close(&run.batch.site);
  workspace_close(&run.batch.workspace);
  arena_release(&run.batch.arena);
  return status;
}
