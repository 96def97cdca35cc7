#include "coordinator/batch/state.h"

#include "common/base/self.h"
#include "coordinator/files/folder.h"
#include "coordinator/image/schedule.h"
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

void batch_announce_measurements(struct batch *batch, const json_t *head,
                                 const struct report *report) {
  text_vector lines = describe_measurements(head, report, &batch->arena);
  vector_each (line, &lines)
    say(&batch->messenger, SEVERITY_SUMMARY, "%s", *line);
}

void item_fail(struct batch *batch, struct item *item, const char *reason) {
  outcome_overrule(&item->outcome, STATUS_FAILED, arena_text(&batch->arena, reason));
}

void item_announce(struct batch *batch, const struct item *item) {
  const struct outcome *outcome = &item->outcome;
  struct messenger *messenger = &batch->messenger;
  if (is_cancelled(messenger))
    return;
  struct arena arena = {0};
  vector_each (warning, &outcome->warnings) {
    size_t earlier = batch->image_warnings++;
    if (earlier < MOST_SHOWN_WARNINGS)
      say(messenger, SEVERITY_WARNING, "%s: %s", outcome->path, *warning);
    else if (earlier == MOST_SHOWN_WARNINGS)
      say(messenger, SEVERITY_WARNING, "further warnings about images are only in the report");
  }
  if (outcome->status == STATUS_FAILED)
    say(messenger, SEVERITY_ERROR, "%s: %s", outcome->path, outcome->reason);
  else if (!outcome->slowdown.command && (outcome->status != STATUS_UNCHANGED || outcome->result ||
                                          batch->items.count <= FEW_IMAGES))
    say(messenger, SEVERITY_DETAIL, "%s", describe_outcome(outcome, &arena));
  arena_release(&arena);
}
