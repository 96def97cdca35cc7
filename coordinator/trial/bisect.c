#include "coordinator/trial/bisect.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "coordinator/files/path.h"

enum {
  // Beyond this, what the command objects to is probably not a function at all.
  MOST_BLAMED_FUNCTIONS = 3,
  LOG_TAIL_SIZE = 2048,
  LOG_TAIL_LINES = 10,
};

struct inquiry {
  struct trial *trial;
  struct lineup *lineup;
  struct messenger *messenger;
  struct error *error;
  size_t command;      // The one that failed.
  const char *failure; // In words.
  const char *log;
  candidate_list suspects;
  address_vector functions; // Of the last suspect, once it is found guilty.
};

static candidate_list rewritten_among(const candidate_list *all, size_t count,
                                      struct arena *arena) {
  candidate_list rewritten = {0};
  for (size_t i = 0; i < count; i++)
    if (candidate_is_rewritten(all->items[i]))
      vector_push(arena, &rewritten, all->items[i]);
  return rewritten;
}

static void show_log(struct inquiry *inquiry, const char *log) {
  struct arena *arena = &inquiry->trial->arena;
  const char *path = path_join(arena, inquiry->lineup->manifest->state, log);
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
    say(inquiry->messenger, SEVERITY_WARNING, "%s ends:", path);
  for (size_t i = lines.count - min_u64(lines.count, LOG_TAIL_LINES); i < lines.count; i++)
    say(inquiry->messenger, SEVERITY_WARNING, "  %s", lines.items[i]);
}

// The next full run would overwrite the evidence.
static void note_failure(struct inquiry *inquiry, const struct sandbox_result *result) {
  struct trial *trial = inquiry->trial;
  inquiry->command = result->passed;
  inquiry->failure = trial_describe_failure(trial, result);
  const char *purpose =
      arena_format(&trial->arena, ".failure-%u", ++inquiry->lineup->failure_count);
  inquiry->log =
      log_rename(&trial->logs, log_name(&trial->logs, inquiry->command, "", &trial->arena),
                 log_name(&trial->logs, inquiry->command, purpose, &trial->arena));
  say(inquiry->messenger, SEVERITY_WARNING, "%s", inquiry->failure);
  show_log(inquiry, inquiry->log);
}

// Earlier commands are run too, since they may prepare for the one that failed.
static bool try_suspects(struct inquiry *inquiry, size_t count, const char *purpose, bool *fails) {
  struct round round = {rewritten_among(&inquiry->suspects, count, &inquiry->trial->arena),
                        inquiry->command + 1, .purpose = purpose};
  bool ran = trial_run(inquiry->trial, &round, inquiry->error);
  *fails = round.result.passed < round.command_count;
  return ran;
}

static bool try_images(struct inquiry *inquiry, size_t count, bool *fails) {
  return try_suspects(inquiry, count, ".bisect", fails);
}

static bool try_functions(struct inquiry *inquiry, size_t count, bool *fails) {
  struct candidate *suspect = *vector_last(&inquiry->suspects);
  struct variant_request request = inquiry->lineup->request;
  request.left_out =
      (address_vector){inquiry->functions.items + count, inquiry->functions.count - count, 0};
  request.is_throwaway = true;
  candidate_remake(inquiry->lineup->workshop, suspect, &request);
  const struct outcome *outcome = &suspect->variant->outcome;
  if (outcome->status == STATUS_FAILED)
    return fail(inquiry->error, "%s: %s", suspect->name, outcome->reason);
  return try_images(inquiry, inquiry->suspects.count, fails);
}

// The commands pass with none of `*count` things and fail with all. Lowers `*count` until they
// pass with one fewer: the last is then to blame, though perhaps only together with others.
static bool bisect(struct inquiry *inquiry,
                   bool (*attempt)(struct inquiry *, size_t count, bool *fails), size_t *count) {
  for (size_t passing = 0; passing + 1 < *count;) {
    size_t middle = passing + (*count - passing) / 2;
    bool fails = false;
    if (!attempt(inquiry, middle, &fails))
      return false;
    if (fails)
      *count = middle;
    else
      passing = middle;
  }
  return true;
}

static void rule_out(struct inquiry *inquiry, struct candidate *culprit) {
  culprit->ruled_out = (struct ruling){
      STATUS_FAILED, REASON_COMMAND_FAILED,
      arena_format(inquiry->lineup->workshop->arena,
                   "%s with its output%s; see %s in the state folder", inquiry->failure,
                   inquiry->trial->is_measuring ? "" : ", whichever functions were left out",
                   inquiry->log)};
  culprit->failed_trial = !inquiry->trial->is_training;
  culprit->blamed.count = 0;
}

static const char *skipped_name(const struct outcome *outcome, uint64_t address) {
  for (size_t i = 0; outcome->result && i < outcome->result->skipped.count; i++)
    if (outcome->result->skipped.items[i].address == address)
      return outcome->skip_names[i];
  return NULL;
}

static void blame(struct inquiry *inquiry, struct candidate *culprit, uint64_t address) {
  struct workshop *workshop = inquiry->lineup->workshop;
  vector_push(workshop->arena, &culprit->blamed,
              (struct blame){.address = address,
                             .command = inquiry->trial->commands.items[inquiry->command],
                             .log = arena_text(workshop->arena, inquiry->log)});
  candidate_remake(workshop, culprit, &inquiry->lineup->request);
  const char *name = vector_last(&culprit->blamed)->name =
      skipped_name(&culprit->variant->outcome, address);
  say(inquiry->messenger, SEVERITY_WARNING,
      "%s: leaving out %s at 0x%" PRIx64 ", whose copy fails %s", culprit->name,
      name ? name : "the function", address, inquiry->trial->name);
}

static bool find_culprit(struct inquiry *inquiry) {
  if (!bisect(inquiry, try_images, &inquiry->suspects.count))
    return false;
  struct candidate *culprit = *vector_last(&inquiry->suspects);
  inquiry->functions = culprit->variant->outcome.result->rewritten;
  inquiry->lineup->changes++;
  if (inquiry->trial->is_measuring || culprit->blamed.count >= MOST_BLAMED_FUNCTIONS ||
      !inquiry->functions.count) {
    rule_out(inquiry, culprit);
    return true;
  }
  say(inquiry->messenger, SEVERITY_DETAIL, "bisecting the %zu rewritten functions of %s",
      inquiry->functions.count, culprit->name);
  size_t count = inquiry->functions.count;
  if (!bisect(inquiry, try_functions, &count))
    return false;
  blame(inquiry, culprit, inquiry->functions.items[count - 1]);
  return true;
}

// Leaves something out, so that the next run may pass.
static bool investigate(struct inquiry *inquiry, const struct round *failed) {
  bool fails = true;
  // Counting slows a program down, so this says nothing against the images.
  if (failed->result.timed_out && inquiry->trial->is_training)
    return fail(inquiry->error, "%s; instrumented images run several times slower",
                inquiry->failure);
  if (failed->shown.count && !try_suspects(inquiry, 0, ".originals", &fails))
    return false;
  if (fails)
    return fail(
        inquiry->error, "%s, and fails on the original images too%s; see %s in the state folder",
        inquiry->failure,
        inquiry->trial->logs.first_command ? " (it runs without the commands before it)" : "",
        inquiry->log);
  inquiry->suspects = failed->opened;
  if (inquiry->suspects.count && !try_images(inquiry, inquiry->suspects.count, &fails))
    return false;
  // A command can depend on an image without opening it: by its size, say.
  if (!fails) {
    inquiry->suspects = failed->shown;
    if (!try_images(inquiry, inquiry->suspects.count, &fails))
      return false;
  }
  return fails ? find_culprit(inquiry)
               : fail(inquiry->error,
                      "%s, but passed when run again, so no image can be blamed or "
                      "cleared; see %s in the state folder",
                      inquiry->failure, inquiry->log);
}

bool run_until_passing(struct trial *trial, candidate_list *opened, struct error *error) {
  struct lineup *lineup = trial->lineup;
  const candidate_list *all = &lineup->candidates;
  struct inquiry inquiry = {trial, lineup, lineup->workshop->messenger, .error = error};
  for (;;) {
    struct round round = {rewritten_among(all, all->count, &trial->arena), trial->commands.count,
                          .purpose = ""};
    say(inquiry.messenger, SEVERITY_DETAIL, "running %s on %zu staged image%s", trial->name,
        round.shown.count, round.shown.count == 1 ? "" : "s");
    if (!trial_run(trial, &round, error))
      return false;
    *opened = round.opened;
    if (round.result.passed == round.command_count)
      return true;
    note_failure(&inquiry, &round.result);
    if (!investigate(&inquiry, &round))
      return false;
  }
}
