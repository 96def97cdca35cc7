#include "coordinator/batch/outputs.h"

#include <uv.h>

#include "coordinator/batch/nights.h"
#include "coordinator/files/path.h"
#include "coordinator/store/deferred.h"

enum {
  LOCK_RETRY_MILLISECONDS = 100,
};

bool take_turn(struct batch *batch) {
  struct error *error = &batch->error;
  struct site *site = &batch->site;
  if (!site_open(site, batch->manifest, batch->part, error))
    return false;
  for (bool first = true; !turns_try_start(&site->turns); first = false) {
    if (is_cancelled(&batch->messenger))
      return fail(error, "cancelled");
    if (first)
      say(&batch->messenger, SEVERITY_DETAIL, "waiting for another run that writes to %s",
          batch->manifest->output);
    uv_sleep(LOCK_RETRY_MILLISECONDS);
  }
  batch->has_turn = site_read(site, error) && read_nights(batch);
  return batch->has_turn;
}

bool publish_item(struct batch *batch, struct item *item, const struct publication *publication,
                  struct error *error) {
  if (batch->doubts_profiles && publication->path && !is_published(&batch->site, publication) &&
      has_good_forerunner(&batch->site, publication)) {
    item->deferred = defer_publication(&batch->site, publication, &batch->arena, error);
    return item->deferred;
  }
  struct arena arena = {0};
  const char *receipt = NULL;
  item->is_published = publish(&batch->site, publication, &arena, &receipt, error);
  item->receipt = receipt ? arena_text(&batch->arena, receipt) : NULL;
  arena_release(&arena);
  return item->is_published;
}

// An image that a trial has rejected is not among these: its earlier output is no better.
static bool had_bad_luck(const struct item *item) {
  const struct outcome *outcome = &item->outcome;
  if (outcome->status == STATUS_FAILED)
    return !(item->candidate && item->candidate->failed_trial);
  return outcome->status == STATUS_UNCHANGED && outcome->result &&
         count_crashed_functions(outcome->result);
}

struct failures {
  text_vector inputs;
  text_vector places; // That the search could not get into. They may hold links to any image.
};

static void list_failure(struct batch *batch, const struct item *item, struct failures *failures) {
  const struct input_file *input = item->input;
  if (!had_bad_luck(item))
    return;
  // The search may have missed any image on the way through there.
  if (input->is_mishap || !strcmp(input->path, "."))
    batch->sweep.spare_all = true;
  vector_push(&batch->arena, &failures->inputs, input->path);
  vector_append(&batch->arena, &failures->inputs, input->hard_links.items, input->hard_links.count);
  if (!input->status.st_mode)
    vector_push(&batch->arena, &failures->places, input->path);
}

static bool lies_under_any(const text_vector *paths, const char *path) {
  struct arena arena = {0};
  while (*path && !texts_contain(paths, path))
    path = path_folder(&arena, path);
  bool found = *path;
  arena_release(&arena);
  return found;
}

static bool names_failed_input(const struct site *site, const struct receipt *receipt,
                               const char *name, const struct failures *failures) {
  return lies_under_any(&failures->inputs, name) &&
         site_input_state(site, receipt, name) != FILE_CHANGED;
}

static bool is_affected(const struct batch *batch, const struct receipt *receipt,
                        const struct failures *failures) {
  if (names_failed_input(&batch->site, receipt, receipt->source, failures))
    return true;
  vector_each (file, &receipt->files)
    if ((is_output_file(file) && names_failed_input(&batch->site, receipt, file->path, failures)) ||
        (!file->is_debug && lies_under_any(&failures->places, file->path)))
      return true;
  // The manifest may name a closed folder by way of a link.
  return failures->places.count &&
         site_input_state(&batch->site, receipt, receipt->source) == FILE_HIDDEN;
}

void spare_failures(struct batch *batch) {
  struct failures failures = {0};
  vector_each (item, &batch->items)
    list_failure(batch, *item, &failures);
  texts_sort(&failures.inputs);
  texts_sort(&failures.places);
  vector_each (receipt, &batch->site.ledger.receipts)
    if (failures.inputs.count && is_affected(batch, receipt, &failures))
      vector_push(&batch->arena, &batch->sweep.spared, arena_text(&batch->arena, receipt->name));
}

bool withdraw_outputs(struct batch *batch) {
  struct sweep *sweep = &batch->sweep;
  batch->has_swept = true;
  vector_each (item, &batch->items) {
    if ((*item)->receipt)
      vector_push(&batch->arena, (*item)->is_published ? &sweep->current : &sweep->spared,
                  (*item)->receipt);
    if ((*item)->outcome.slowdown.command)
      vector_push(&batch->arena, &sweep->unwanted, (*item)->input->path);
  }
  keep_listed_outputs(batch);
  bool done = sweep_outputs(&batch->site, sweep, &batch->arena, &batch->error);
  vector_each (path, &sweep->changed)
    say(&batch->messenger, SEVERITY_WARNING,
        "%s no longer applies, but stays, since it has changed since bfarm wrote it", *path);
  if (sweep->removed)
    say(&batch->messenger, SEVERITY_SUMMARY, "removed %zu earlier output%s", sweep->removed,
        sweep->removed == 1 ? " that no longer applies" : "s that no longer apply");
  return done;
}

enum batch_status batch_stop(struct batch *batch) {
  say(&batch->messenger, SEVERITY_ERROR, "%s", batch->error.text);
  batch->sweep.spare_all = true;
  if (batch->has_turn && !batch->has_swept && !withdraw_outputs(batch))
    say(&batch->messenger, SEVERITY_ERROR, "%s", batch->error.text);
  return batch->is_rejected ? BATCH_REJECTED : BATCH_FAILED;
}
