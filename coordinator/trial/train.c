// "train": commands that run on instrumented variants. Their counts are kept as one profile in the
// state folder, and while that still applies, nothing is run.
#include "coordinator/trial/train.h"

#include <errno.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/store/ownership/deed.h"
#include "coordinator/trial/bisect.h"
#include "coordinator/trial/kept.h"
#include "coordinator/trial/kinds.h"

static bool any_is_instrumented(const struct lineup *lineup) {
  vector_each (candidate, &lineup->candidates)
    if (candidate_is_rewritten(*candidate))
      return true;
  return false;
}

// An image that finds no room for its counts runs on without them, and would pass for never run.
static bool may_have_lacked_room(const struct trial *trial, const candidate_list *opened) {
  struct statvfs disk;
  struct stat image;
  vector_each (candidate, opened)
    if (!statvfs(trial->view.counts, &disk) && disk.f_blocks &&
        !stat((*candidate)->variant->file, &image) &&
        disk.f_bavail * disk.f_frsize < (uint64_t)image.st_size)
      return true;
  return false;
}

// The commands may have run only images that could not be instrumented.
static bool fail_as_idle(const struct lineup *lineup, struct error *error) {
  vector_each (candidate, &lineup->candidates) {
    struct outcome outcome = candidate_outcome(*candidate);
    if (outcome.status == STATUS_REFUSED)
      say(lineup->workshop->messenger, SEVERITY_WARNING, "%s was refused: %s", outcome.path,
          outcome.reason);
  }
  return fail(error, IDLE_TRAINING_REASON);
}

static bool keep_counts(struct trial *trial, const candidate_list *opened, struct error *error) {
  struct lineup *lineup = trial->lineup;
  struct profile_sources sources = {.threads = lineup->workshop->jobs};
  text_vector names;
  if (!folder_list(&trial->arena, trial->view.counts, &names))
    return fail_errno(error, "cannot read %s", trial->view.counts);
  if (names.count < opened->count && may_have_lacked_room(trial, opened))
    return fail(error, "the disk of %s is too full for the counts of training",
                lineup->manifest->state);
  vector_each (name, &names)
    vector_push(
        &trial->arena, &sources.query.further,
        {path_join(&trial->arena, trial->view.counts, *name), .weight = 1, .optional = true});
  struct profiles *profiles = profiles_read(&sources, error);
  if (!profiles)
    return false;
  if (!profiles_file_count(profiles))
    lineup->profile = NULL;
  bool kept = !lineup->profile ||
              profiles_store(profiles, lineup->workshop->workers, lineup->profile, error);
  profiles_free(profiles);
  // If all were refused, the commands are not to blame, and the report gives the reasons.
  if (lineup->profile || lineup->part.count > 1 || lineup->label || !any_is_instrumented(lineup))
    return kept;
  return fail_as_idle(lineup, error);
}

// Leaves those alone that have their files already, or will get none.
static void instrument(void *context, size_t index) {
  struct lineup *lineup = context;
  struct candidate *candidate = lineup->candidates.items[index];
  if (!candidate->variant || (candidate_is_rewritten(candidate) && !candidate->variant->file))
    candidate_remake(lineup->workshop, candidate, &lineup->request);
}

static bool run_training(struct lineup *lineup, const struct kept_training *kept,
                         struct error *error) {
  if (!deed_check(lineup->manifest->state, kept->copy, error))
    return false;
  if (unlink(kept->stamp) && errno != ENOENT)
    return fail_errno(error, "cannot remove %s", kept->stamp);
  lineup->request.needs_files = NULL;
  lineup_each(lineup, instrument, lineup);
  if (is_cancelled(lineup->workshop->messenger))
    return fail(error, "cancelled");
  struct trial trial;
  candidate_list opened;
  bool trained = trial_open(&trial, lineup, "train", lineup->manifest->train, error);
  trial.is_training = trial.notes_reads = true;
  trained = trained && run_until_passing(&trial, &opened, error) &&
            keep_counts(&trial, &opened, error) &&
            (!lineup->profile || kept_training_stamp(lineup, kept, &trial.reads, error));
  trial_close(&trial);
  return trained;
}

// An image that could not be instrumented gets no profile, and the report should say why.
static void explain_lack_of_profile(struct candidate *candidate) {
  struct outcome outcome = candidate_outcome(candidate);
  candidate->untrained = (struct ruling){outcome.status, outcome.code, outcome.reason};
  if (outcome.status == STATUS_REWRITTEN)
    candidate->untrained =
        candidate->installed.count
            ? (struct ruling){STATUS_UNCHANGED, REASON_NOT_TRAINED, NOT_RUN_REASON}
            : (struct ruling){STATUS_UNCHANGED, REASON_CANNOT_TRAIN, NOT_INSTALLED_REASON};
}

// The variants' keys tell whether the kept profile applies, and then their files are not needed.
static bool not_yet(void *context, const struct variant *variant) {
  (void)context;
  (void)variant;
  return false;
}

bool train_trial(struct lineup *lineup, struct error *error) {
  struct messenger *messenger = lineup->workshop->messenger;
  struct arena *arena = lineup->workshop->arena;
  struct kept_training kept = kept_training_of(lineup->site, lineup_suffix(lineup, arena), arena);
  say(messenger, SEVERITY_DETAIL, "instrumenting %zu image%s", lineup->candidates.count,
      lineup->candidates.count == 1 ? "" : "s");
  lineup->request = (struct variant_request){
      recipe_for(MODE_INSTRUMENT, lineup->manifest->seed, EVERY_SWITCH), .needs_files = not_yet};
  lineup_each(lineup, instrument, lineup);
  if (is_cancelled(messenger))
    return fail(error, "cancelled");

  lineup->profile = kept.profile;
  bool trained = !lineup->retrain && kept_training_applies(lineup, &kept);
  if (trained)
    say(messenger, SEVERITY_DETAIL,
        "using the kept profile, as all that training read is the same (--retrain overrides)");
  else
    trained = run_training(lineup, &kept, error);
  lineup->any_instrumented = any_is_instrumented(lineup);
  vector_each (candidate, &lineup->candidates) {
    explain_lack_of_profile(*candidate);
    variant_remove_files((*candidate)->variant);
  }
  return trained && (!lineup->profile || kept_training_copy(lineup, &kept, error));
}
