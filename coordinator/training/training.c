#include "coordinator/training/training.h"

#include <string.h>
#include <unistd.h>

#include "coordinator/batch/process.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/training/trial.h"

#define STAMP_HEADER "bfarm training stamp 1\n"

enum {
  STAMP_SIZE_LIMIT = 256,
  MOST_NAMED_IMAGES = 5,
};

static void add_file_version(struct buffer *key, const char *path) {
  struct stat status;
  if (stat(path, &status) || !S_ISREG(status.st_mode))
    return;
  buffer_uleb(key, (uint64_t)status.st_size);
  buffer_uleb(key, modification_time(&status));
}

// What a command reads is unknown, but a file that it names, such as its script, is likely.
static void add_command(struct buffer *key, const char *folder, const char *command) {
  buffer_text(key, command);
  char *rest = arena_text(key->arena, command);
  for (const char *word; (word = strsep(&rest, " \t\n;&|<>()'\"`="));)
    if (*word)
      add_file_version(key, path_join(key->arena, folder, word));
}

// Says what the kept profile was trained on.
static struct bytes make_stamp(struct batch *batch, const char *profile) {
  const struct manifest *manifest = batch->manifest;
  struct arena arena = {0};
  struct buffer key = {.arena = &arena};
  add_file_version(&key, profile);
  buffer_uleb(&key, manifest->chroot);
  vector_each (command, &manifest->train)
    add_command(&key, manifest->folder, *command);
  vector_each (item, &batch->images)
    if (item->outcome.status == STATUS_REWRITTEN && item->installed.count)
      buffer_append(&key, &item->key, sizeof item->key);
  struct digest digest = digest_of(buffer_bytes(&key));
  const char *hex = bytes_to_hex(&arena, (struct bytes){(const uint8_t *)&digest, sizeof digest});
  const char *stamp = arena_format(&batch->arena, STAMP_HEADER "%s\n", hex);
  arena_release(&arena);
  return (struct bytes){(const uint8_t *)stamp, strlen(stamp)};
}

static bool any_is_instrumented(const struct batch *batch) {
  vector_each (item, &batch->images)
    if (item->outcome.status == STATUS_REWRITTEN)
      return true;
  return false;
}

static bool keep_counts(struct stage *stage, const char **profile, struct error *error) {
  struct batch *batch = stage->batch;
  struct profile_sources sources = {.threads = batch->request.jobs};
  text_vector names;
  folder_list(&stage->arena, stage->counts, &names);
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
  return fail(error, "\"train\" ran none of the images; its commands must run them by their paths "
                     "under \"root\", which $BFARM_ROOT names, and pass $BFARM_PROFILE_DIR on");
}

static bool run_training(struct batch *batch, struct pass pass, const char **profile,
                         struct error *error) {
  pass.results_only = false;
  process_unstaged(batch, &pass);
  struct stage stage;
  item_list opened;
  bool trained = stage_open(&stage, batch, "train", batch->manifest->train, error) &&
                 trial_run(&stage, &pass, &opened, error) && keep_counts(&stage, profile, error);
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
    item->untrained_reason = item->installed.count
                                 ? "training did not run it"
                                 : "training cannot run it, since it is not installed in the root";
  }
  item_unstage(item);
}

bool train_images(struct batch *batch, const char **profile, struct error *error) {
  const char *stem = arena_format(&batch->arena, "%s/trained%s", batch->manifest->state,
                                  part_suffix(batch->request.part, &batch->arena));
  const char *stamp_path = arena_format(&batch->arena, "%s.stamp", stem);
  *profile = arena_format(&batch->arena, "%s.profile", stem);
  struct pass pass = {.mode = MODE_INSTRUMENT, .hold = true, .results_only = true};
  batch_say(batch, SEVERITY_DETAIL, "instrumenting %zu image%s", batch->images.count,
            batch->images.count == 1 ? "" : "s");
  process_all(batch, &pass);
  if (batch_cancelled(batch))
    return fail(error, "cancelled");

  struct bytes kept;
  bool trained = !batch->request.retrain &&
                 file_read(&batch->arena, stamp_path, STAMP_SIZE_LIMIT, &kept, error) &&
                 bytes_equal(kept, make_stamp(batch, *profile));
  if (trained)
    batch_say(batch, SEVERITY_DETAIL,
              "using the kept profile, as images and commands are the same (--retrain overrides)");
  else
    // Stamped afterwards, since the commands may write to files that they name.
    trained = run_training(batch, pass, profile, error) &&
              (!*profile || file_replace(stamp_path, make_stamp(batch, *profile), error));
  vector_each (item, &batch->images)
    conclude_instrumenting(item);
  return trained;
}

static void warn_of_unchecked(struct batch *batch) {
  size_t count = 0;
  const char *names = "";
  vector_each (item, &batch->images)
    if (item->outcome.checked == CHECK_MISSED && count++ < MOST_NAMED_IMAGES)
      names = arena_format(&batch->arena, "%s%s%s", names, *names ? ", " : "", item->outcome.path);
  if (count)
    batch_warn(batch, arena_format(&batch->arena, "%zu unchecked image%s, which no check ran: %s%s",
                                   count, count == 1 ? "" : "s", names,
                                   count > MOST_NAMED_IMAGES ? ", ..." : ""));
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
    warn_of_unchecked(batch);
  }
  stage_close(&stage);
  return passed;
}
