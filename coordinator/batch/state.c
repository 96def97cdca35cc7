#include "coordinator/batch/state.h"

#include "common/base/self.h"
#include "coordinator/files/folder.h"
#include "coordinator/image/schedule.h"
#include "coordinator/report/briefing_text.h"
#include "coordinator/report/summary.h"

enum {
  MEGABYTE_SHIFT = 20,
  MOST_SHOWN_WARNINGS = 20,
  FEW_IMAGES = 20, // In a larger batch, images without a profile get no line each.
};

void batch_open(struct batch *batch, const struct batch_request *request) {
  const struct manifest *manifest = request->manifest;
  uint64_t megabytes = min_u64(manifest->cache_megabytes, UINT64_MAX >> MEGABYTE_SHIFT);
  struct part part = request->part.count ? request->part : (struct part){1, 1};
  *batch = (struct batch){
      .manifest = manifest,
      .part = part,
      .messenger = {request->observer, request->cancelled, PTHREAD_MUTEX_INITIALIZER},
      .arena_lock = PTHREAD_MUTEX_INITIALIZER,
      .arena.lock = &batch->arena_lock,
      .workshop = {.messenger = &batch->messenger,
                   .arena = &batch->arena,
                   .workers = request->workers,
                   .jobs = request->jobs ? request->jobs : 1,
                   .memory_budget =
                       request->memory_budget ? request->memory_budget : default_memory_budget(),
                   .root = manifest->root,
                   .searched_trees.lock = PTHREAD_MUTEX_INITIALIZER,
                   .cache = {manifest->cache, .capacity = megabytes << MEGABYTE_SHIFT}},
      .lineup = {manifest, &batch->workshop, &batch->site, part, .retrain = request->retrain,
                 .setting.root = manifest->chroot ? manifest->root : "/",
                 .premises = &batch->premises},
  };
}

void batch_close(struct batch *batch) {
  site_close(&batch->site);
  premises_close(&batch->premises);
  workspace_close(&batch->workshop.workspace);
  table_free(&batch->workshop.searched_trees.answers);
  arena_release(&batch->arena);
}

bool open_workshop(struct batch *batch) {
  if (!file_digest_at(own_executable(), &batch->workshop.own_build, &batch->error))
    return fail_within(&batch->error, "bfarm's own executable");
  return workspace_open(batch->manifest->state, &batch->arena, &batch->workshop.workspace,
                        &batch->error);
}

bool any_item_failed(const struct batch *batch) {
  vector_each (item, &batch->items)
    if ((*item)->outcome.status == STATUS_FAILED)
      return true;
  return false;
}

bool batch_reject(struct batch *batch) {
  batch->is_rejected = true;
  return fail_within(&batch->error, "%s", batch->manifest->name);
}

void batch_warn(struct batch *batch, const char *warning) {
  say(&batch->messenger, SEVERITY_WARNING, "%s", warning);
  vector_push(&batch->arena, &batch->record.warnings, arena_text(&batch->arena, warning));
}

void batch_warn_of_each(struct batch *batch, const text_vector *warnings) {
  vector_each (warning, warnings)
    batch_warn(batch, *warning);
}

static bool is_large(const struct batch *batch) {
  return batch->items.count > FEW_IMAGES;
}

static bool is_about_profile(enum reason_code code) {
  return code == REASON_THIN_PROFILE || code == REASON_UNFIT_PROFILE ||
         code == REASON_COMPILER_PROFILE;
}

static void warn_of_image(struct batch *batch, const char *path, const char *warning) {
  size_t earlier = batch->image_warnings++;
  if (earlier < MOST_SHOWN_WARNINGS)
    say(&batch->messenger, SEVERITY_WARNING, "%s: %s", path, warning);
  else if (earlier == MOST_SHOWN_WARNINGS)
    say(&batch->messenger, SEVERITY_WARNING,
        "further warnings about images are only in the report");
}

// Most files of a system have a few samples each, and there is nothing to gain from more.
static void warn_of_hot_profiles(struct batch *batch, const struct briefing *briefing) {
  vector_each (topic, &briefing->actions)
    vector_each (mention, &topic->mentions)
      if (is_about_profile(topic->code) && mention->note &&
          mention->note != mention->entry->reason && mention->share >= NOTABLE_SHARE)
        warn_of_image(batch, mention->path, mention->note);
}

void batch_announce_briefing(struct batch *batch, const json_t *head, const struct report *report) {
  struct briefing briefing = brief(head, report->entries, &batch->arena);
  if (is_large(batch))
    warn_of_hot_profiles(batch, &briefing);
  text_vector lines = {0};
  tell_actions(&briefing, &lines, &batch->arena);
  text_vector measured = describe_measurements(head, report, &batch->arena);
  vector_append(&batch->arena, &lines, measured.items, measured.count);
  vector_each (line, &lines)
    say(&batch->messenger, SEVERITY_SUMMARY, "%s", *line);
}

void item_fail(struct batch *batch, struct item *item, enum reason_code code, const char *reason) {
  outcome_overrule(&item->outcome, STATUS_FAILED, code, arena_text(&batch->arena, reason));
}

static bool deserves_line(const struct batch *batch, const struct outcome *outcome) {
  bool is_idle = outcome->status == STATUS_UNCHANGED ? !outcome->result
                                                     : outcome->status == STATUS_REWRITTEN &&
                                                           outcome->code && !outcome->profile.kind;
  return !outcome->slowdown.command && !(is_idle && is_large(batch));
}

void item_announce(struct batch *batch, const struct item *item) {
  const struct outcome *outcome = &item->outcome;
  struct messenger *messenger = &batch->messenger;
  if (is_cancelled(messenger))
    return;
  // A batch that is rejected ends without a briefing.
  for (size_t i = 0; i < outcome->warnings.count; i++)
    if (!is_large(batch) || batch->is_rejected || !is_about_profile(warning_code(outcome, i)))
      warn_of_image(batch, outcome->path, outcome->warnings.items[i]);
  struct arena arena = {0};
  if (outcome->status == STATUS_FAILED)
    say(messenger, SEVERITY_ERROR, "%s: %s", outcome->path, outcome->reason);
  else if (deserves_line(batch, outcome))
    say(messenger, SEVERITY_DETAIL, "%s", describe_outcome(outcome, &arena));
  arena_release(&arena);
}
