#include "coordinator/trial/trial.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "coordinator/batch/process.h"
#include "coordinator/files/path.h"

enum {
  // Beyond this, what the command objects to is probably not a function at all.
  MOST_BLAMED_FUNCTIONS = 3,
  LOG_TAIL_SIZE = 2048,
  LOG_TAIL_LINES = 10,
};

struct trial {
  struct stage *stage;
  struct batch *batch;
  const struct pass *pass;
  struct error *error;
  size_t command;      // The one that failed.
  const char *failure; // In words.
  const char *log;
  unsigned round;
  item_list suspects;
  address_vector functions; // Of the last suspect, once it is found guilty.
};

static item_list staged_images(struct stage *stage) {
  item_list staged = {0};
  vector_each (item, &stage->batch->images)
    if (item->staged)
      vector_push(&stage->arena, &staged, item);
  return staged;
}

static const char *describe_failure(const struct trial *trial,
                                    const struct sandbox_result *result) {
  struct arena *arena = &trial->stage->arena;
  const char *how = NULL;
  if (result->timed_out)
    how = arena_format(arena, "ran past \"timeout_seconds\" (%" PRIu64 ")",
                       trial->batch->manifest->timeout_seconds);
  else if (WIFSIGNALED(result->wait_status))
    how = arena_format(arena, "died of signal %d", WTERMSIG(result->wait_status));
  else
    how = arena_format(arena, "exited with %d", WEXITSTATUS(result->wait_status));
  return arena_format(arena, "%s command %zu (%.200s) %s", trial->stage->step, result->passed + 1,
                      trial->stage->commands.items[result->passed], how);
}

static void show_log(struct trial *trial, const char *log) {
  struct arena *arena = &trial->stage->arena;
  const char *path = path_join(arena, trial->batch->manifest->state, log);
  char *tail = arena_array(arena, LOG_TAIL_SIZE + 1, 1);
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return;
  off_t size = lseek(descriptor, 0, SEEK_END);
  (void)!pread(descriptor, tail, LOG_TAIL_SIZE, size > LOG_TAIL_SIZE ? size - LOG_TAIL_SIZE : 0);
  close(descriptor);
  text_vector lines = {0};
  for (const char *line; (line = strsep(&tail, "\n"));)
    if (*line)
      vector_push(arena, &lines, line);
  if (lines.count)
    batch_say(trial->batch, SEVERITY_WARNING, "%s ends:", path);
  for (size_t i = lines.count - min_u64(lines.count, LOG_TAIL_LINES); i < lines.count; i++)
    batch_say(trial->batch, SEVERITY_WARNING, "  %s", lines.items[i]);
}

// The next full run would overwrite the evidence.
static void note_failure(struct trial *trial, const struct sandbox_result *result) {
  struct stage *stage = trial->stage;
  trial->command = result->passed;
  trial->failure = describe_failure(trial, result);
  const char *purpose = arena_format(&stage->arena, ".failure-%u", ++trial->round);
  trial->log = log_rename(&stage->logs, log_name(&stage->logs, trial->command, "", &stage->arena),
                          log_name(&stage->logs, trial->command, purpose, &stage->arena));
  batch_say(trial->batch, SEVERITY_WARNING, "%s", trial->failure);
  show_log(trial, trial->log);
}

// Earlier commands are run too, since they may prepare for the one that failed.
static bool try_suspects(struct trial *trial, size_t count, const char *purpose, bool *fails) {
  struct stage_run run = {.command_count = trial->command + 1, .purpose = purpose};
  for (size_t i = 0; i < count; i++)
    if (trial->suspects.items[i]->staged)
      vector_push(&trial->stage->arena, &run.shown, trial->suspects.items[i]);
  bool ran = stage_run(trial->stage, &run, trial->error);
  *fails = run.result.passed < run.command_count;
  return ran;
}

static bool try_images(struct trial *trial, size_t count, bool *fails) {
  return try_suspects(trial, count, ".bisect", fails);
}

static bool try_functions(struct trial *trial, size_t count, bool *fails) {
  struct item *item = *vector_last(&trial->suspects);
  struct pass pass = *trial->pass;
  pass.excluded =
      (address_vector){trial->functions.items + count, trial->functions.count - count, 0};
  process_item(trial->batch, item, &pass);
  if (item->outcome.status == STATUS_FAILED)
    return fail(trial->error, "%s: %s", item->outcome.path, item->outcome.reason);
  return try_images(trial, trial->suspects.count, fails);
}

// The commands pass with none of `*count` things and fail with all. Lowers `*count` until they
// pass with one fewer: the last is then to blame, though perhaps only together with others.
static bool bisect(struct trial *trial, bool (*attempt)(struct trial *, size_t count, bool *fails),
                   size_t *count) {
  for (size_t passing = 0; passing + 1 < *count;) {
    size_t middle = passing + (*count - passing) / 2;
    bool fails = false;
    if (!attempt(trial, middle, &fails))
      return false;
    if (fails)
      *count = middle;
    else
      passing = middle;
  }
  return true;
}

static void condemn(struct trial *trial, struct item *item, const char *why) {
  item->condemned = batch_keep_text(trial->batch, arena_format(&trial->stage->arena,
                                                               "%s %s; see %s in the state folder",
                                                               trial->failure, why, trial->log));
  item->failed_check = trial->pass->mode == trial->batch->manifest->mode;
  item->outcome.blamed.count = 0;
  item_settle(trial->batch, item, STATUS_FAILED, item->condemned);
}

static const char *skipped_name(const struct outcome *outcome, uint64_t address) {
  for (size_t i = 0; outcome->result && i < outcome->result->skipped.count; i++)
    if (outcome->result->skipped.items[i].address == address)
      return outcome->skip_names[i];
  return NULL;
}

static void blame(struct trial *trial, struct item *item, uint64_t address) {
  struct batch *batch = trial->batch;
  vector_push(&batch->arena, &item->outcome.blamed,
              (struct blame){.address = address,
                             .command = trial->stage->commands.items[trial->command],
                             .log = batch_keep_text(batch, trial->log)});
  process_item(batch, item, trial->pass);
  const char *name = vector_last(&item->outcome.blamed)->name =
      skipped_name(&item->outcome, address);
  batch_say(batch, SEVERITY_WARNING, "%s: leaving out %s at 0x%" PRIx64 ", whose copy fails %s",
            item->outcome.path, name ? name : "the function", address, trial->stage->step);
}

static bool find_culprit(struct trial *trial) {
  if (!bisect(trial, try_images, &trial->suspects.count))
    return false;
  struct item *item = *vector_last(&trial->suspects);
  trial->functions = item->outcome.result->rewritten;
  if (item->outcome.blamed.count >= MOST_BLAMED_FUNCTIONS || !trial->functions.count) {
    condemn(trial, item, "with its output, whichever functions were left out");
    return true;
  }
  batch_say(trial->batch, SEVERITY_DETAIL, "bisecting the %zu rewritten functions of %s",
            trial->functions.count, item->outcome.path);
  size_t count = trial->functions.count;
  if (!bisect(trial, try_functions, &count))
    return false;
  blame(trial, item, trial->functions.items[count - 1]);
  return true;
}

// Leaves something out, so that the next run may pass.
static bool investigate(struct trial *trial, const struct stage_run *failed) {
  bool fails = true;
  // Counting slows a program down, so this says nothing against the images.
  if (failed->result.timed_out && trial->pass->mode != trial->batch->manifest->mode)
    return fail(trial->error, "%s; instrumented images run several times slower", trial->failure);
  if (failed->shown.count && !try_suspects(trial, 0, ".originals", &fails))
    return false;
  if (fails)
    return fail(trial->error,
                "%s, and fails on the original images too; see %s in the state folder",
                trial->failure, trial->log);
  trial->suspects = failed->opened;
  if (trial->suspects.count && !try_images(trial, trial->suspects.count, &fails))
    return false;
  // A command can depend on an image without opening it: by its size, say.
  if (!fails) {
    trial->suspects = failed->shown;
    if (!try_images(trial, trial->suspects.count, &fails))
      return false;
  }
  return fails ? find_culprit(trial)
               : fail(trial->error,
                      "%s, but passed when run again, so no image can be blamed or "
                      "cleared; see %s in the state folder",
                      trial->failure, trial->log);
}

bool trial_run(struct stage *stage, const struct pass *pass, item_list *opened,
               struct error *error) {
  struct trial trial = {.stage = stage, .batch = stage->batch, .pass = pass, .error = error};
  for (;;) {
    struct stage_run run = {staged_images(stage), stage->commands.count, .purpose = ""};
    batch_say(stage->batch, SEVERITY_DETAIL, "running %s on %zu staged image%s", stage->step,
              run.shown.count, run.shown.count == 1 ? "" : "s");
    if (!stage_run(stage, &run, error))
      return false;
    *opened = run.opened;
    if (run.result.passed == run.command_count)
      return true;
    note_failure(&trial, &run.result);
    if (!investigate(&trial, &run))
      return false;
  }
}
