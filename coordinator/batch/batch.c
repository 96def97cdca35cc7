#include "coordinator/batch/batch.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "coordinator/batch/division.h"
#include "coordinator/batch/images.h"
#include "coordinator/batch/nights.h"
#include "coordinator/batch/outputs.h"
#include "coordinator/batch/packages.h"
#include "coordinator/batch/packed_builds.h"
#include "coordinator/batch/settings.h"
#include "coordinator/batch/venues.h"
#include "coordinator/batch/worth.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/manifest/placeholder.h"
#include "coordinator/manifest/version_suffix.h"
#include "coordinator/profile/find.h"
#include "coordinator/report/merge.h"
#include "coordinator/report/summary.h"
#include "coordinator/store/deferred.h"
#include "coordinator/trial/kinds.h"

struct submission {
  struct batch batch;
  input_file_vector inputs; // Of all parts.
  struct profile_sources sources;
  struct recipe recipe;
  struct profiles *profiles;
  uint64_t started_at;
  uint64_t step_started_at; // Later, by any time that has a name of its own.

  const char *part_report; // For the merge, if a part was asked for. Even 1/1 writes one.
  struct part_record record;
};

// Paths in messages and reports are relative where they can be.
static const char *relative_to(const char *folder, const char *path) {
  const char *inside = folder ? path_inside(path, folder) : NULL;
  return inside && *inside && folder[1] ? inside : path;
}

static bool is_part(const struct submission *submission) {
  return submission->batch.part.count > 1;
}

// However a part ends, a merge must not take an earlier night's report for this one's.
static void forget_report(const struct submission *submission) {
  if (submission->part_report && mark_is_on(&report_mark, submission->part_report))
    unlink(submission->part_report);
}

static bool check_report_name(const struct manifest *manifest, const input_file_vector *inputs,
                              struct error *error) {
  const char *name = path_inside(manifest->report, manifest->output);
  vector_each (input, inputs)
    if (name && input_has_name(input, name))
      return fail(error, "\"report\": %s is where an output goes; name another file",
                  manifest->report);
  return true;
}

static bool find_images(struct submission *submission) {
  struct batch *batch = &submission->batch;
  struct part part = batch->part;
  text_vector warnings = {0};
  forget_report(submission);
  if ((submission->part_report &&
       !mark_allows(&report_mark, submission->part_report, &batch->error)) ||
      !mark_allows(&report_mark, batch->manifest->report, &batch->error) ||
      !find_inputs(batch->manifest, &batch->arena, &submission->inputs, &batch->record.archives,
                   &warnings, &batch->error) ||
      !check_report_name(batch->manifest, &submission->inputs, &batch->error))
    return !is_mishap(batch->error.cause) && batch_reject(batch);
  find_idle_overrides(batch->manifest, &submission->inputs, &batch->arena, &warnings);
  batch_warn_of_each(batch, &warnings);
  const char *hides_updates =
      version_suffix_warning(batch->manifest->version_suffix, &batch->arena);
  if (hides_updates)
    batch_warn(batch, hides_updates);
  const char *trains_nothing = old_placeholder_warning(&batch->manifest->train);
  if (trains_nothing)
    batch_warn(batch, trains_nothing);
  vector_each (input, &submission->inputs)
    if (input->format || part_owns(part, input->path))
      (input->format ? add_package : add_loose_image)(batch, input);
  if (submission->part_report)
    submission->record.basis = part_bases(batch->manifest, &submission->inputs, &warnings,
                                          part.count, &batch->arena)[part.index - 1];
  return true;
}

static bool open_state(struct submission *submission) {
  struct batch *batch = &submission->batch;
  if (!take_turn(batch))
    return false;
  forget_report(submission);
  deferred_clear(&batch->site);
  submission->record.night = repository_latest_number(&batch->repository);
  return open_workshop(batch);
}

static bool list_profiles(struct submission *submission) {
  struct batch *batch = &submission->batch;
  text_vector warnings = {0};
  if (uses_profile(&submission->recipe) &&
      !find_profiles(batch->manifest, &batch->arena, &submission->sources.query, &warnings,
                     &batch->error))
    return batch_reject(batch);
  batch_warn_of_each(batch, &warnings);
  if (submission->part_report)
    submission->record.profiles = profile_versions(&submission->sources.query.files, &batch->arena);
  return true;
}

static bool unpack(struct submission *submission) {
  return unpack_packages(&submission->batch);
}

// If a trial's commands cannot be made to pass, nothing is published, but there is a report.
static bool try_variants(struct submission *submission, enum moment moment) {
  struct batch *batch = &submission->batch;
  if (!has_trials(batch->manifest, moment))
    return true;
  batch->withheld = !run_trials_everywhere(batch, moment);
  take_outcomes(batch);
  if (!batch->withheld)
    return true;
  vector_each (image, &batch->images)
    if ((*image)->outcome.status == STATUS_REWRITTEN)
      item_fail(batch, *image, REASON_RUN_STOPPED, batch->error.text);
  return fail_within(&batch->error, "nothing was published");
}

static bool try_before_rewriting(struct submission *submission) {
  const struct lineup *lineup = &submission->batch.lineup;
  if (!try_variants(submission, BEFORE_REWRITING))
    return false;
  submission->record.any_instrumented = lineup->any_instrumented;
  submission->record.any_trained = submission->batch.trained.count;
  vector_each (profile, &submission->batch.trained)
    vector_push(&submission->batch.arena, &submission->sources.query.further,
                {*profile, .weight = 1});
  return true;
}

static bool read_profiles(struct submission *submission) {
  struct batch *batch = &submission->batch;
  if (!uses_profile(&submission->recipe))
    return true;
  say_progress(&batch->messenger,
               &(struct progress){"reading profiles", 0,
                                  submission->sources.query.files.count + batch->trained.count,
                                  ""});
  vector_push(&batch->arena, &submission->sources.trees, batch->manifest->root);
  vector_push(&batch->arena, &submission->sources.trees, batch->manifest->output);
  vector_each (input, &submission->inputs)
    vector_push(&batch->arena, &submission->sources.images, input->path);
  texts_sort(&submission->sources.images);
  submission->sources.threads = batch->workshop.jobs;
  struct packed_builds packed = {.batch = batch};
  submission->sources.finder = packed_builds_finder(&packed);
  submission->profiles = profiles_read(&submission->sources, &batch->error);
  packed_builds_free(&packed);
  if (!submission->profiles)
    return batch_reject(batch);
  batch->record.recorded = profiles_census(submission->profiles, &batch->arena);
  text_vector warnings = profiles_warnings(submission->profiles);
  batch_warn_of_each(batch, &warnings);
  if (profiles_file_count(submission->profiles) || batch->manifest->train.count ||
      !batch->manifest->profiles.count)
    return true;
  error_set(&batch->error, "\"profiles\" leads to no profile; use `bfarm profile record` or perf "
                           "record, or run the instrumented images with BFARM_PROFILE_DIR set");
  return batch_reject(batch);
}

static bool check_profiles_matched(struct submission *submission) {
  struct batch *batch = &submission->batch;
  struct part_record *record = &submission->record;
  record->has_profiles = submission->profiles && profiles_file_count(submission->profiles);
  batch->doubts_profiles = is_part(submission) && uses_profile(&submission->recipe) &&
                           (batch->manifest->profiles.count || batch->manifest->train.count);
  if (!record->has_profiles)
    return true;
  record->unmatched = profiles_unmatched(submission->profiles, &batch->arena);
  record->any_matched = record->unmatched.count < profiles_file_count(submission->profiles);
  batch->doubts_profiles &= !record->any_matched;
  vector_each (path, &record->unmatched)
    *path = relative_to(batch->manifest->folder, *path);
  // The profile may be for another part's image, so this is for the merge to judge.
  return is_part(submission) || judge_profiles(batch, record, any_item_failed(batch));
}

static bool make_variants(struct submission *submission) {
  struct batch *batch = &submission->batch;
  batch->lineup.request =
      (struct variant_request){submission->recipe, .profiles = submission->profiles};
  rewrite_images(batch);
  if (is_cancelled(&batch->messenger) || check_profiles_matched(submission))
    return true;
  // Images that wait have yet to say why a profile did not suit them.
  vector_each (image, &batch->images)
    if (image_waits(batch, *image) && (*image)->outcome.status != STATUS_REWRITTEN)
      item_announce(batch, *image);
  return false;
}

static bool choose(struct submission *submission) {
  choose_packages(&submission->batch);
  return true;
}

static bool try_before_publishing(struct submission *submission) {
  struct batch *batch = &submission->batch;
  bool passed = try_variants(submission, BEFORE_PUBLISHING);
  // What the trials have left of a package may not be worth a release.
  while (passed && drop_small_gains(batch))
    passed = try_variants(submission, BEFORE_PUBLISHING);
  if (passed)
    batch->record.measurements = batch->lineup.measurements;
  if (batch->manifest->measure.count)
    vector_push(&batch->arena, &batch->record.timings,
                (struct timing){"measure", batch->lineup.measuring_seconds});
  submission->step_started_at += (uint64_t)(batch->lineup.measuring_seconds * NANOSECONDS);
  return passed;
}

static bool publish_waiting(struct submission *submission) {
  struct batch *batch = &submission->batch;
  vector_each (image, &batch->images)
    if ((*image)->destination.path && image_waits(batch, *image))
      finish_image(batch, *image);
  rebuild_packages(batch);
  return true;
}

// A part leaves this to the merge. If the indexes cannot be made, no client sees a new package.
static bool switch_repository(struct submission *submission) {
  struct batch *batch = &submission->batch;
  spare_failures(batch);
  submission->record.releases = releases_of(batch);
  if (!batch->manifest->repository || is_part(submission) ||
      switch_nights(batch, (struct night){.releases = releases_of(batch)}, &submission->inputs))
    return true;
  batch->withheld = true;
  vector_each (package, &batch->packages)
    if ((*package)->release.identity && !(*package)->item.outcome.cached)
      item_fail(batch, &(*package)->item, REASON_RUN_STOPPED, batch->error.text);
  return false;
}

// What a part has not published may yet apply, for all it knows. The merge decides.
static bool remove_leftovers(struct submission *submission) {
  struct batch *batch = &submission->batch;
  cache_trim(&batch->workshop.cache);
  batch->sweep.spare_all |= is_part(submission);
  return withdraw_outputs(batch);
}

static void summarize(struct submission *submission, const struct report *report,
                      const char *report_path) {
  struct batch *batch = &submission->batch;
  const char *current = path_absolute(&batch->arena, "");
  say(&batch->messenger, SEVERITY_SUMMARY, "%s (%.1f s)", describe_totals(report, &batch->arena),
      seconds_since(submission->started_at));
  if (batch->withheld)
    say(&batch->messenger, SEVERITY_SUMMARY, "report in %s", relative_to(current, report_path));
  else
    say(&batch->messenger, SEVERITY_SUMMARY, "output in %s, report in %s",
        relative_to(current, batch->manifest->output), relative_to(current, report_path));
}

static int compare_items(const void *a, const void *b) {
  return strcmp((*(struct item *const *)a)->outcome.path, (*(struct item *const *)b)->outcome.path);
}

static void list_outcomes(struct batch *batch, struct report *report) {
  item_list *items = &batch->items;
  if (items->count)
    qsort(items->items, items->count, vector_item_size(items), compare_items);
  vector_each (item, items) {
    json_t *image = outcome_to_json(&(*item)->outcome);
    report_add(report, image);
    json_decref(image);
  }
}

static bool write_to(struct batch *batch, const char *path, const struct report *report,
                     json_t *head) {
  return folder_make(path_folder(&batch->arena, path), &batch->error) &&
         mark_replace(&report_mark, path, report_finish(report, head), &batch->error);
}

// A command may well run the outputs of another part.
static void warn_of_gaps(struct submission *submission, const struct report *report) {
  struct batch *batch = &submission->batch;
  json_t *measurements =
      is_part(submission) ? NULL : measurements_to_json(&batch->record.measurements);
  text_vector gaps = describe_gaps(measurements, report, &batch->arena);
  json_decref(measurements);
  vector_each (gap, &gaps) {
    if (is_part(submission))
      say(&batch->messenger, SEVERITY_WARNING, "%s", *gap);
    else
      batch_warn(batch, *gap);
  }
}

static bool write_report(struct submission *submission) {
  struct batch *batch = &submission->batch;
  struct report report = {.images.arena = &batch->arena};
  if (!batch->is_rejected)
    list_outcomes(batch, &report);
  warn_of_gaps(submission, &report);
  batch->record.retries = batch->workshop.retries;
  vector_push(&batch->arena, &batch->record.timings,
              (struct timing){"total", seconds_since(submission->started_at)});
  json_t *head = run_record_to_json(&batch->record, batch->manifest);
  const char *path = is_part(submission) ? submission->part_report : batch->manifest->report;
  bool written = is_part(submission) || batch->is_rejected || write_to(batch, path, &report, head);
  if (written && submission->part_report) {
    submission->record.current = batch->sweep.current;
    submission->record.spared = batch->sweep.spared;
    vector_each (item, &batch->items)
      if ((*item)->deferred)
        vector_push(&batch->arena, &submission->record.deferred, (*item)->deferred);
    json_object_set_new(head, "part", part_record_to_json(&submission->record));
    written = write_to(batch, submission->part_report, &report, head);
  }
  if (written && !batch->is_rejected) {
    batch_announce_briefing(batch, head, &report);
    summarize(submission, &report, path);
  }
  json_decref(head);
  return written;
}

// A rejected part writes a report too, from which the merge learns the cause.
static enum batch_status stop(struct submission *submission) {
  struct batch *batch = &submission->batch;
  submission->record.stopped = batch->record.stopped = arena_text(&batch->arena, batch->error.text);
  submission->record.is_rejected = batch->is_rejected;
  enum batch_status status = batch_stop(batch);
  bool reports =
      batch->withheld || (batch->is_rejected && submission->part_report && batch->has_turn);
  if (reports && !write_report(submission))
    say(&batch->messenger, SEVERITY_ERROR, "%s", batch->error.text);
  return status;
}

static enum batch_status run_steps(struct submission *submission) {
  static const struct {
    bool (*take)(struct submission *submission);
    const char *timing;
  } steps[] = {
      {find_images, "find"},            // Walk the root, and take this part's share.
      {open_state, "wait"},             // Wait for other runs that write the same output.
      {list_profiles, "list"},          // Fail early if one is missing.
      {unpack, "unpack"},               // The images in packages join the others.
      {try_before_rewriting, "train"},  // This may give one more profile.
      {read_profiles, "profiles"},      // Once, for all images.
      {make_variants, "rewrite"},       // Those that wait for nothing are published at once.
      {choose, "choose"},               // Which packages are worth a release, and can be installed.
      {try_before_publishing, "check"}, // This may replace variants, or rule images out.
      {publish_waiting, "publish"},     // Packages are rebuilt here.
      {switch_repository, "index"},     // Only now do clients see them.
      {remove_leftovers, "clean"},      // Earlier outputs that no longer apply.
      {write_report, NULL},
  };
  struct batch *batch = &submission->batch;
  for (size_t i = 0; i < COUNT_OF(steps); i++) {
    submission->step_started_at = clock_now();
    bool done = steps[i].take(submission);
    if (steps[i].timing && is_cancelled(&batch->messenger))
      return BATCH_CANCELLED;
    if (!done)
      return stop(submission);
    vector_push(&batch->arena, &batch->record.timings,
                (struct timing){steps[i].timing, seconds_since(submission->step_started_at)});
  }
  return any_item_failed(batch) ? BATCH_FAILED : BATCH_DONE;
}

enum batch_status batch_run(const struct batch_request *request) {
  const struct manifest *manifest = request->manifest;
  struct submission submission = {.record.part = request->part,
                                  .recipe =
                                      recipe_for(manifest->mode, manifest->seed, EVERY_SWITCH),
                                  .started_at = clock_now()};
  batch_open(&submission.batch, request);
  submission.batch.record.started = time(NULL);
  if (request->part.count)
    submission.part_report =
        part_report_path(manifest->report, request->part, &submission.batch.arena);
  enum batch_status status = run_steps(&submission);
  if (submission.profiles)
    profiles_free(submission.profiles);
  batch_close(&submission.batch);
  return status;
}
