#include "coordinator/trial/training.h"

#include <errno.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "coordinator/batch/process.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/store/ownership/deed.h"
#include "coordinator/trial/kept.h"
#include "coordinator/trial/trial.h"

static bool any_is_instrumented(const struct batch *batch) {
  vector_each (item, &batch->images)
    if (item->outcome.status == STATUS_REWRITTEN)
      return true;
  return false;
}

// An image that finds no room for its counts runs on without them, and would pass for never run.
static bool may_have_lacked_room(const struct stage *stage, const item_list *opened) {
  struct statvfs disk;
  struct stat image;
  vector_each (item, opened)
    if (!statvfs(stage->counts, &disk) && disk.f_blocks && !stat((*item)->staged, &image) &&
        disk.f_bavail * disk.f_frsize < (uint64_t)image.st_size)
      return true;
  return false;
}

static bool keep_counts(struct stage *stage, const item_list *opened, const char **profile,
                        struct error *error) {
  struct batch *batch = stage->batch;
  struct profile_sources sources = {.threads = batch->request.jobs};
  text_vector names;
  if (!folder_list(&stage->arena, stage->counts, &names))
    return fail_errno(error, "cannot read %s", stage->counts);
  if (names.count < opened->count && may_have_lacked_room(stage, opened))
    return fail(error, "the disk of %s is too full for the counts of training",
                batch->manifest->state);
  vector_each (name, &names)
    vector_push(&stage->arena, &sources.files, path_join(&stage->arena, stage->counts, *name));
  sources.optional_files = sources.files;
  struct profiles *profiles = profiles_read(&sources, error);
  if (!profiles)
    return false;
  if (!profiles_file_count(profiles))
    *profile = NULL;
  bool kept = !*profile || profiles_store(profiles, batch->request.workers, *profile, error);
  profiles_free(profiles);
  // If all were refused, the commands are not to blame, and the report gives the reasons.
  if (*profile || batch->request.part.count > 1 || !any_is_instrumented(batch))
    return kept;
  // The commands may have run only images that could not be instrumented.
  vector_each (item, &batch->images)
    if (item->outcome.status == STATUS_REFUSED)
      batch_say(batch, SEVERITY_WARNING, "%s was refused: %s", item->outcome.path,
                item->outcome.reason);
  return fail(error, IDLE_TRAINING_REASON);
}

static bool run_training(struct batch *batch, struct pass pass, const struct kept_training *kept,
                         const char **profile, struct error *error) {
  if (!deed_check(batch->manifest->state, kept->copy, error))
    return false;
  if (unlink(kept->stamp) && errno != ENOENT)
    return fail_errno(error, "cannot remove %s", kept->stamp);
  pass.results_only = false;
  process_unstaged(batch, &pass);
  struct stage stage;
  item_list opened;
  bool trained = stage_open(&stage, batch, "train", batch->manifest->train, error);
  stage.notes_reads = true;
  trained = trained && trial_run(&stage, &pass, &opened, error) &&
            keep_counts(&stage, &opened, profile, error) &&
            (!*profile || kept_training_stamp(batch, kept, &stage.reads, error));
  stage_close(&stage);
  return trained;
}

// An image that could not be instrumented gets no profile, and the report should say why.
static void conclude_instrumenting(struct item *item) {
  const struct outcome *outcome = &item->outcome;
  item->untrained_status = outcome->status;
  item->untrained_reason = outcome->reason;
  if (outcome->status == STATUS_REWRITTEN) {
    item->untrained_status = STATUS_UNCHANGED;
    item->untrained_reason = item->installed.count ? NOT_RUN_REASON : NOT_INSTALLED_REASON;
  }
  item_unstage(item);
}

bool train_images(struct batch *batch, struct training *training, struct error *error) {
  struct kept_training kept = kept_training_of(&batch->site, batch->request.part, &batch->arena);
  struct pass pass = {.mode = MODE_INSTRUMENT, .hold = true, .results_only = true};
  batch_say(batch, SEVERITY_DETAIL, "instrumenting %zu image%s", batch->images.count,
            batch->images.count == 1 ? "" : "s");
  process_all(batch, &pass);
  if (batch_cancelled(batch))
    return fail(error, "cancelled");

  training->profile = kept.profile;
  bool trained = !batch->request.retrain && kept_training_applies(batch, &kept);
  if (trained)
    batch_say(
        batch, SEVERITY_DETAIL,
        "using the kept profile, as all that training read is the same (--retrain overrides)");
  else
    trained = run_training(batch, pass, &kept, &training->profile, error);
  trained = trained && (!training->profile || kept_training_copy(batch, &kept, error));
  training->any_instrumented = any_is_instrumented(batch);
  vector_each (item, &batch->images)
    conclude_instrumenting(item);
  return trained;
}

bool check_images(struct batch *batch, const struct pass *pass, struct error *error) {
  struct stage stage;
  item_list opened;
  bool passed = stage_open(&stage, batch, "check", batch->manifest->check, error) &&
                trial_run(&stage, pass, &opened, error);
  if (passed) {
    vector_each (item, &batch->images)
      if (item->staged)
        item->outcome.checked = CHECK_MISSED;
    vector_each (item, &opened)
      (*item)->outcome.checked = CHECK_PASSED;
  }
  stage_close(&stage);
  return passed;
}
