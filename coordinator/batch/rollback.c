// Takes a repository's clients back to an earlier night. Package managers never go down by
// themselves, so each package is released once more: with that night's files, and a higher version.
#include <inttypes.h>

#include "coordinator/batch/images.h"
#include "coordinator/batch/installable.h"
#include "coordinator/batch/kept_counts.h"
#include "coordinator/batch/nights.h"
#include "coordinator/batch/outputs.h"
#include "coordinator/batch/packages.h"
#include "coordinator/batch/release.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/source/package/extract.h"

struct rollback {
  struct batch batch; // First, so that a visit of its packages finds the rest.
  const struct rollback_request *request;
  input_file_vector inputs;
  const struct night *target; // NULL stands for the originals.
};

static bool open_repository(struct rollback *rollback) {
  struct batch *batch = &rollback->batch;
  text_vector warnings = {0};
  if (!batch->manifest->repository) {
    error_set(&batch->error,
              "only a repository has nights to go back to, and \"repository\" is not true");
    return batch_reject(batch);
  }
  if (!find_inputs(batch->manifest, &batch->arena, &rollback->inputs, NULL, &warnings,
                   &batch->error))
    return batch_reject(batch);
  return take_turn(batch) &&
         (repository_latest(&batch->repository) ||
          fail(&batch->error, "%s has had no night yet", batch->manifest->output));
}

// After a rollback, the night before is the one before that which it restored.
static uint64_t night_before(const struct repository *repository) {
  const struct night *night = repository_current(repository);
  while (night->is_rollback && repository_night(repository, night->restores))
    night = repository_night(repository, night->restores);
  uint64_t number = night->is_rollback ? night->restores : night->number;
  return number - min_u64(number, 1);
}

static bool choose_target(struct rollback *rollback) {
  struct batch *batch = &rollback->batch;
  const struct repository *repository = &batch->repository;
  uint64_t number = rollback->request->night ? rollback->request->night : night_before(repository);
  if (rollback->request->to_originals || !number)
    return true;
  rollback->target = repository_night(repository, number);
  return rollback->target ||
         fail(&batch->error,
              "night %" PRIu64 " is not kept; `bfarm rollback --list` shows those that are",
              number);
}

static bool unpack_release(struct batch *batch, const struct package *package,
                           const struct release *release, struct extraction *extraction,
                           struct error *error) {
  struct arena *arena = &batch->arena;
  const char *file = path_join(arena, batch->manifest->output, release->output);
  struct digest digest;
  *extraction = (struct extraction){
      path_join(arena, batch->workshop.workspace.files, unique_name(arena, "package-")),
      .arena = arena};
  return (file_digest_at(file, &digest, error) &&
          (!strcmp(digest_name(arena, digest), release->output_digest) ||
           fail(error, "it has changed since it was released")) &&
          package->item.input->format->list(file, extraction, error) &&
          (extraction->contents.images.count == package->shelved.contents.images.count ||
           fail(error, "its files are not those of its original"))) ||
         fail_within(error, "%s", file);
}

static bool have_same_bytes(const char *one, const char *other, bool *same, struct error *error) {
  struct digest digests[2];
  bool are_read =
      file_digest_at(one, &digests[0], error) && file_digest_at(other, &digests[1], error);
  *same = are_read && digest_equal(digests[0], digests[1]);
  return are_read;
}

// A rebuilt package has its images in the original's order, though a debug file has a new name.
static bool aim_at_release(struct batch *batch, struct package *package,
                           const struct release *release, struct error *error) {
  struct extraction earlier;
  if (!unpack_release(batch, package, release, &earlier, error))
    return false;
  for (size_t i = 0; i < earlier.contents.images.count; i++) {
    const struct packed_image *released = &earlier.contents.images.items[i];
    struct packed_image *image = &package->shelved.contents.images.items[i];
    const char *file = path_join(&batch->arena, earlier.tree, released->path);
    bool is_same = false;
    if (!have_same_bytes(file, path_join(&batch->arena, package->shelved.tree, image->path),
                         &is_same, error))
      return false;
    image->replacement = is_same ? NULL : file;
    image->new_build_id = is_same ? NULL : released->build_id;
  }
  return true;
}

// A package that has been updated since must keep the update, and so gets its original files.
static void aim_at_target(struct batch *batch, struct package *package) {
  const struct rollback *rollback = (const struct rollback *)batch;
  const struct release *wanted = night_release(rollback->target, package->identity);
  struct error error;
  if (!package->shelved.tree || !wanted || !wanted->is_listed ||
      strcmp(wanted->input_digest, digest_name(&batch->arena, package->version.digest)) != 0)
    return;
  if (!aim_at_release(batch, package, wanted, &error)) {
    item_fail(batch, &package->item, REASON_NOT_PUBLISHED, error.text);
    package->stays = true;
  }
}

static bool release_earlier_files(struct rollback *rollback) {
  struct batch *batch = &rollback->batch;
  vector_each (input, &rollback->inputs)
    if (input->format && input->format->manager)
      add_package(batch, input);
  if (!open_workshop(batch) || !unpack_packages(batch))
    return false;
  take_outcomes(batch);
  for_each_package(batch, &batch->packages, "unpacking", aim_at_target);
  bar_uninstallable(batch);
  release_packages(batch);
  vector_each (package, &batch->packages) {
    const struct release *last = (*package)->last;
    struct release *release = &(*package)->release;
    bool is_new = release->identity && !(last && last->number == release->number);
    if (release->identity)
      release->pinned = is_new ? settings_digest(batch, *package) : last->pinned;
    if (is_new || (*package)->item.outcome.status == STATUS_FAILED)
      item_announce(batch, &(*package)->item);
  }
  return true;
}

static void warn_of_leftovers(struct batch *batch, const struct night *night) {
  vector_each (release, &repository_latest(&batch->repository)->releases)
    if (release->is_listed && !night_release(night, release->identity))
      say(&batch->messenger, SEVERITY_WARNING,
          "%s stays as it is, since its original %s is gone or cannot be released", release->output,
          release->input);
  vector_each (each, &batch->packages) {
    const struct package *package = *each;
    if (package->is_barred && package->last && !package->last->is_stock)
      say(&batch->messenger, SEVERITY_WARNING,
          "clients that have %s must downgrade by themselves: %s", package->last->output,
          package->item.outcome.reason);
  }
}

static bool go_back(struct rollback *rollback) {
  struct batch *batch = &rollback->batch;
  if (!choose_target(rollback) || !release_earlier_files(rollback))
    return false;
  struct night night = {.is_rollback = true,
                        .restores = rollback->target ? rollback->target->number : 0,
                        .releases = releases_of(batch)};
  vector_sort_by_text(&night.releases);
  warn_of_leftovers(batch, &night);
  batch->sweep.spare_all = true;
  if (!switch_nights(batch, night, &rollback->inputs))
    return false;
  vector_each (package, &batch->packages)
    if ((*package)->release.pinned)
      forget_counts(batch, *package);
  return withdraw_outputs(batch);
}

static bool resume(struct rollback *rollback) {
  struct batch *batch = &rollback->batch;
  const struct night *latest = repository_latest(&batch->repository);
  struct night night = {.is_rollback = true, .restores = latest->number};
  vector_append(&batch->arena, &night.releases, latest->releases.items, latest->releases.count);
  vector_each (release, &night.releases)
    release->pinned = NULL;
  return switch_nights(batch, night, &rollback->inputs);
}

enum batch_status batch_roll_back(const struct rollback_request *request) {
  struct rollback rollback = {.request = request};
  struct batch *batch = &rollback.batch;
  batch_open(batch, &request->batch);
  bool is_done = open_repository(&rollback) && (request->resumes ? resume : go_back)(&rollback);
  if (!is_done)
    say(&batch->messenger, SEVERITY_ERROR, "%s", batch->error.text);
  enum batch_status status = is_done && !any_item_failed(batch) ? BATCH_DONE : BATCH_FAILED;
  status = batch->is_rejected ? BATCH_REJECTED : status;
  batch_close(batch);
  return status;
}
