// The merge of a batch that was run in parts.
#include <inttypes.h>
#include <unistd.h>

#include "coordinator/batch/division.h"
#include "coordinator/batch/nights.h"
#include "coordinator/batch/outputs.h"
#include "coordinator/batch/settings.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/profile/find.h"
#include "coordinator/report/merge.h"
#include "coordinator/report/summary.h"
#include "coordinator/store/deferred.h"
#include "coordinator/trial/kept.h"
#include "coordinator/trial/train.h"

#define MERGED_HEADER "bfarm merged parts 1\n"

enum {
  MERGED_SIZE_LIMIT = 16 << 20,
};

struct merge {
  struct batch batch;
  uint64_t count;
  struct report_merger merger;
  struct part_record whole; // The sum of the parts' records, with the first one's basis.
  VECTOR(struct publication) deferred;
  // As things stand now.
  input_file_vector inputs;
  const char **bases;
  struct profile_survey profiles;
  // The digests of the parts' reports, a line each: of the last merge, and of this one.
  const char *merged_path;
  const char *merged_before;
  struct buffer merged;
};

static bool survey(struct merge *merge) {
  struct batch *batch = &merge->batch;
  const struct manifest *manifest = batch->manifest;
  text_vector warnings = {0};
  struct profile_query query = {0};
  if (!mark_allows(&report_mark, manifest->report, &batch->error) ||
      !find_inputs(manifest, &batch->arena, &merge->inputs, NULL, &warnings, &batch->error))
    return batch_reject(batch);
  find_idle_overrides(manifest, &merge->inputs, &batch->arena, &warnings);
  merge->bases = part_bases(manifest, &merge->inputs, &warnings, merge->count, &batch->arena);
  if (!take_turn(batch))
    return false;
  if (uses_profile(&mode_infos[manifest->mode].recipe) &&
      !find_profiles(manifest, &batch->arena, &query, &warnings, &batch->error))
    return batch_reject(batch);
  merge->profiles = survey_profiles(&query.files, &batch->arena);
  merge->merged_path = path_join(&batch->arena, batch->site.folder, "merged");
  struct bytes text = text_bytes("");
  if (!file_read(&batch->arena, merge->merged_path, MERGED_SIZE_LIMIT, &text, &batch->error) &&
      is_mishap(batch->error.cause))
    return fail_within(&batch->error, "%s", merge->merged_path);
  merge->merged_before = (const char *)text.data;
  return true;
}

// Programs may go on counting into a folder while the parts run, and one part's training may
// write to what another's read. A report that an earlier merge has taken is another night's,
// though, and stands only if nothing at all is new.
static bool check_counts(struct merge *merge, const struct part_record *record,
                         const char *digest) {
  struct batch *batch = &merge->batch;
  bool is_old = strstr(merge->merged_before, digest);
  if (!profiles_are_same(&record->profiles, &merge->profiles, !is_old))
    return fail(&batch->error, "the profiles have changed");
  struct kept_training kept =
      kept_training_of(&batch->site, part_suffix(record->part, &batch->arena), &batch->arena);
  const char *changed = is_old && record->any_trained
                            ? kept_training_change(&kept, &batch->lineup, &batch->arena)
                            : NULL;
  return !changed || fail(&batch->error, "%s, which training read, has changed", changed);
}

static bool check_receipt(struct merge *merge, const char *name) {
  struct site *site = &merge->batch.site;
  const struct receipt *receipt = ledger_receipt(&site->ledger, name);
  if (!receipt)
    return fail(&merge->batch.error, "another run has replaced its outputs");
  if (site_input_state(site, receipt, receipt->source) == FILE_CHANGED)
    return fail(&merge->batch.error, "the input %s has changed", receipt->source);
  vector_each (file, &receipt->files) {
    bool holds;
    if (!site_holds(site, receipt, file, &holds, &merge->batch.error))
      return false;
    if (!holds)
      return fail(&merge->batch.error, "the output %s is gone or has changed", file->path);
  }
  return true;
}

static bool take_deferred(struct merge *merge, struct part part, const char *name) {
  struct batch *batch = &merge->batch;
  struct publication publication;
  if (!deferred_read(&batch->site, part, name, &batch->arena, &publication, &batch->error))
    return false;
  const char *input = path_join(&batch->arena, batch->manifest->root, publication.source);
  struct stat status;
  if (stat(input, &status) || file_compare(&publication.input, input, &status) == FILE_CHANGED)
    return fail(&batch->error, "the input %s has changed", publication.source);
  if (access(publication.staged, F_OK) && !is_published(&batch->site, &publication))
    return fail(&batch->error, "the output %s is gone or has changed", publication.path);
  vector_push(&batch->arena, &merge->deferred, publication);
  return true;
}

static bool check_part(struct merge *merge, const struct part_record *record, const char *digest) {
  if (strcmp(record->basis, merge->bases[record->part.index - 1]) != 0)
    return fail(&merge->batch.error, "the manifest or its images have changed");
  if (record->night != repository_latest_number(&merge->batch.repository))
    return fail(&merge->batch.error, "the repository has had another night");
  if (!check_counts(merge, record, digest))
    return false;
  vector_each (name, &record->current)
    if (!check_receipt(merge, *name))
      return false;
  vector_each (name, &record->deferred)
    if (!take_deferred(merge, record->part, *name))
      return false;
  return true;
}

static void keep_common(text_vector *texts, text_vector *others) {
  texts_sort(others);
  size_t kept = 0;
  vector_each (text, texts)
    if (texts_contain(others, *text))
      texts->items[kept++] = *text;
  texts->count = kept;
}

static void add_up(struct merge *merge, struct part_record *record) {
  struct batch *batch = &merge->batch;
  struct part_record *whole = &merge->whole;
  if (record->stopped && !whole->is_rejected) {
    whole->stopped = record->stopped;
    whole->is_rejected = record->is_rejected;
  }
  if (record->has_profiles && whole->has_profiles)
    keep_common(&whole->unmatched, &record->unmatched);
  else if (record->has_profiles)
    whole->unmatched = record->unmatched;
  whole->has_profiles |= record->has_profiles;
  whole->any_matched |= record->any_matched;
  whole->any_instrumented |= record->any_instrumented;
  whole->any_trained |= record->any_trained;
  vector_append(&batch->arena, &whole->current, record->current.items, record->current.count);
  vector_append(&batch->arena, &whole->spared, record->spared.items, record->spared.count);
}

static bool read_part(struct merge *merge, struct part part) {
  struct arena *arena = &merge->batch.arena;
  const char *path = part_report_path(merge->batch.manifest->report, part, arena);
  struct digest digest;
  json_t *object = merger_add(&merge->merger, path, &digest, &merge->batch.error);
  if (!object)
    return false;
  struct part_record record = part_record_from_json(object, arena);
  bool is_sound = releases_from_json(json_object_get(object, "releases"), arena,
                                     &merge->whole.releases, &merge->batch.error);
  json_decref(object);
  if (!is_sound)
    return fail_within(&merge->batch.error, "%s", path);
  record.part = part;
  add_up(merge, &record);
  if (part.index == 1)
    merge->whole.basis = record.basis;
  const char *line = arena_format(arena, "%s\n", digest_name(arena, digest));
  buffer_print(&merge->merged, line);
  if (!record.basis != !merge->whole.basis)
    return fail(&merge->batch.error, "%s and the first part's report are of different releases",
                path);
  return !record.basis || check_part(merge, &record, line) ||
         fail_within(&merge->batch.error,
                     "%s is out of date; run part %" PRIu64 "/%" PRIu64 " again", path, part.index,
                     part.count);
}

static bool read_parts(struct merge *merge) {
  buffer_print(&merge->merged, MERGED_HEADER);
  for (struct part part = {1, merge->count}; part.index <= part.count; part.index++)
    if (!read_part(merge, part))
      return false;
  merge->batch.sweep.current = merge->whole.current;
  merge->batch.sweep.spared = merge->whole.spared;
  return true;
}

static bool judge_ending(struct merge *merge) {
  struct batch *batch = &merge->batch;
  const struct part_record *whole = &merge->whole;
  if (whole->stopped) {
    batch->is_rejected = whole->is_rejected;
    batch->withheld = !whole->is_rejected;
    return fail(&batch->error, "%s", whole->stopped);
  }
  if (whole->any_trained || !whole->any_instrumented)
    return judge_profiles(batch, whole, merge->merger.any_failed);
  merger_fail_images(&merge->merger, NOT_RUN_REASON, IDLE_TRAINING_REASON);
  merger_fail_images(&merge->merger, NOT_INSTALLED_REASON, IDLE_TRAINING_REASON);
  batch->withheld = true;
  return fail(&batch->error, "nothing was published: " IDLE_TRAINING_REASON);
}

// The profiles have turned out to be sound, so these images are truly without one.
static bool publish_deferred(struct merge *merge) {
  struct batch *batch = &merge->batch;
  vector_each (publication, &merge->deferred) {
    const char *receipt = NULL;
    if (!publish(&batch->site, publication, &batch->arena, &receipt, &batch->error))
      return fail_within(&batch->error, "%s", publication->source);
    vector_push(&batch->arena, &batch->sweep.current, receipt);
    unlink(publication->staged);
    unlink(publication->staged_debug);
  }
  return true;
}

static bool switch_repository(struct merge *merge) {
  struct batch *batch = &merge->batch;
  return !batch->manifest->repository ||
         switch_nights(batch, (struct night){.releases = merge->whole.releases}, &merge->inputs);
}

// Parts of release 0.1.0 do not say what they published, and have removed the rest themselves.
static bool remove_leftovers(struct merge *merge) {
  merge->batch.sweep.spare_all |= !merge->whole.basis;
  return withdraw_outputs(&merge->batch);
}

static bool write_report(struct merge *merge) {
  struct batch *batch = &merge->batch;
  struct report report = {.images.arena = &batch->arena};
  merger_add_images(&merge->merger, &report);
  text_vector gaps =
      describe_gaps(json_object_get(merge->merger.head, "measurements"), &report, &batch->arena);
  batch_warn_of_each(batch, &gaps);
  merger_add_warnings(&merge->merger, &batch->record.warnings);
  merger_end_head(&merge->merger, batch->withheld ? batch->error.text : NULL);
  if (!file_replace(merge->merged_path, buffer_bytes(&merge->merged), &batch->error) ||
      !mark_replace(&report_mark, batch->manifest->report,
                    report_finish(&report, merge->merger.head), &batch->error))
    return false;
  batch_announce_briefing(batch, merge->merger.head, &report);
  say(&batch->messenger, SEVERITY_SUMMARY, "%s", describe_totals(&report, &batch->arena));
  return true;
}

static enum batch_status run_steps(struct merge *merge) {
  struct batch *batch = &merge->batch;
  if (survey(merge) && read_parts(merge) && judge_ending(merge) && publish_deferred(merge) &&
      switch_repository(merge) && remove_leftovers(merge) && write_report(merge))
    return merge->merger.any_failed ? BATCH_FAILED : BATCH_DONE;
  enum batch_status status = batch_stop(batch);
  if (batch->withheld && !write_report(merge))
    say(&batch->messenger, SEVERITY_ERROR, "%s", batch->error.text);
  return status;
}

enum batch_status batch_merge(const struct manifest *manifest, uint64_t part_count,
                              struct observer observer) {
  struct merge merge = {.count = part_count};
  batch_open(&merge.batch, &(struct batch_request){manifest, .observer = observer});
  merge.merger.arena = merge.merged.arena = &merge.batch.arena;
  enum batch_status status = run_steps(&merge);
  merger_free(&merge.merger);
  batch_close(&merge.batch);
  return status;
}
