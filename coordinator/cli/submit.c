#include "coordinator/cli/submit.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "common/base/numbers.h"
#include "coordinator/batch/batch.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/interrupts.h"
#include "coordinator/cli/jobs.h"
#include "coordinator/cli/terminal.h"

enum {
  MOST_JOBS = 4096,
  MEGABYTE = 1 << 20,
};

struct submission {
  const char *manifest;
  uint64_t jobs;
  uint64_t megabytes;
  const char *launcher;
  struct part part;
  bool retrain;
  bool quiet;
  struct remote_submission remote;
};

struct canceller {
  atomic_bool cancelled;
  struct pool_client *workers;
};

static void cancel(void *context) {
  struct canceller *canceller = context;
  canceller->cancelled = true;
  pool_cancel(canceller->workers);
}

static int run_here(const struct submission *submission, const struct manifest *manifest) {
  struct interrupts interrupts;
  struct error error;
  interrupts_block(&interrupts);
  struct pool_settings settings = {.workers = (unsigned)submission->jobs,
                                   .launcher = submission->launcher};
  struct pool *pool = pool_start(&settings, &error);
  if (!pool) {
    terminal_error("%s", error.text);
    return EXIT_FAILED;
  }
  struct canceller canceller = {.workers = pool_join(pool)};
  struct terminal terminal = {.quiet = submission->quiet};
  interrupts_watch(&interrupts, cancel, &canceller);
  enum batch_status status = batch_run(&(struct batch_request){
      .manifest = manifest,
      .workers = canceller.workers,
      .observer = terminal_observer(&terminal),
      .jobs = settings.workers,
      .memory_budget = submission->megabytes * MEGABYTE,
      .part = submission->part,
      .retrain = submission->retrain,
      .cancelled = &canceller.cancelled,
  });
  interrupts_unwatch(&interrupts);
  terminal_clear_progress(&terminal);
  pool_leave(canceller.workers);
  pool_stop(pool);
  if (status == BATCH_CANCELLED)
    terminal_error("interrupted; run the same command again to go on from here");
  interrupts_deliver(&interrupts);
  return status == BATCH_CANCELLED ? EXIT_FAILED : (int)status;
}

static bool parse_part(const char *text, struct part *part) {
  char *end = NULL;
  part->index = strtoull(text, &end, 10);
  if (!isdigit((unsigned char)*text) || *end != '/' || !isdigit((unsigned char)end[1]))
    return false;
  part->count = strtoull(end + 1, &end, 10);
  return !*end && part->index && part->index <= part->count && part->count <= MOST_PARTS;
}

static bool parse_submission(int argc, char **argv, struct submission *submission, int *status) {
  const char *part = NULL;
  const struct command_option options[] = {
      {"jobs", 'j', "N", "Use N worker processes (default: one for each processor)",
       .number = &submission->jobs, .most = MOST_JOBS},
      {"memory", 0, "MB", "Keep the images in flight within MB megabytes",
       .number = &submission->megabytes, .most = UINT32_MAX},
      {"launcher", 0, "COMMAND", "Start each worker through COMMAND, such as srun",
       .text = &submission->launcher},
      {"part", 0, "K/N", "Do only the Kth of N shares of the images", .text = &part},
      {"retrain", 0, NULL, "Run \"train\" even if the kept profile still applies",
       .flag = &submission->retrain},
      {"quiet", 'q', NULL, "Print only warnings and errors", .flag = &submission->quiet},
      {"server", 0, "SOCKET", "Hand the manifest to `bfarm serve`",
       .text = &submission->remote.server},
      {"detach", 0, NULL, "With --server: print the job's number, and do not wait",
       .flag = &submission->remote.detach},
      {"json", 0, NULL, "With --server: print the job as JSON", .flag = &submission->remote.json},
  };
  const struct command_syntax syntax = {
      .name = "submit",
      .operands = "MANIFEST",
      .description =
          "Rewrites the images that the manifest names, and writes a report. For example:\n\n"
          "  {\"root\": \"/\", \"images\": [\"usr/bin/sed\"], \"profiles\": [\"perf.data\"],\n"
          "   \"output\": \"optimized\"}\n\n"
          "Exit status: 0 if no image failed; 1 if some did (the others are still written);\n"
          "2 for a bad command line or manifest.",
      .options = options,
      .option_count = COUNT_OF(options),
  };
  submission->manifest = arguments_parse_one(syntax, argc, argv, status);
  if (!submission->manifest)
    return false;
  if (part && !parse_part(part, &submission->part))
    *status = usage_error(syntax.name, "--part takes K/N with K from 1 to N, not \"%s\"", part);
  return !*status;
}

static int run_remotely(const struct submission *submission) {
  struct remote_submission remote = submission->remote;
  if (!remote.server)
    return usage_error("submit", "--detach and --json need --server");
  if (submission->jobs || submission->megabytes || submission->launcher || submission->part.count)
    return usage_error("submit", "with --server, the service decides how the work is divided");
  remote.manifest = submission->manifest;
  remote.quiet = submission->quiet;
  remote.retrain = submission->retrain;
  return submit_to_server(&remote);
}

int submit_main(int argc, char **argv) {
  struct submission submission = {0};
  int status = EXIT_USAGE;
  if (!parse_submission(argc, argv, &submission, &status))
    return status;
  if (submission.remote.server || submission.remote.detach || submission.remote.json)
    return run_remotely(&submission);
  if (!submission.jobs)
    submission.jobs = uv_available_parallelism();
  // A closed pipe or a limit on file size is then an error like any other.
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  struct arena arena = {0};
  struct manifest manifest;
  struct error error;
  if (manifest_load(submission.manifest, &arena, &manifest, &error)) {
    status = run_here(&submission, &manifest);
  } else {
    terminal_error("%s", error.text);
    status = EXIT_USAGE;
  }
  arena_release(&arena);
  return status;
}
