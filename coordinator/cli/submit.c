#include "coordinator/cli/submit.h"

#include <inttypes.h>
#include <stdio.h>
#include <uv.h>

#include "common/base/numbers.h"
#include "coordinator/batch/batch.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/interrupts.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/service/commands.h"

enum {
  MOST_JOBS = 4096,
  MEGABYTE = 1 << 20,
};

struct submission {
  const char *manifest;
  uint64_t jobs;
  uint64_t megabytes;
  const char *launcher;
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

static bool parse_submission(int argc, char **argv, struct submission *submission, int *status) {
  const struct command_option options[] = {
      {"jobs", 'j', "N", "Use N worker processes (default: one for each processor)",
       .number = &submission->jobs, .most = MOST_JOBS},
      {"memory", 0, "MB", "Keep the images in flight within MB megabytes",
       .number = &submission->megabytes, .most = UINT32_MAX},
      {"launcher", 0, "COMMAND", "Start each worker through COMMAND, such as srun",
       .text = &submission->launcher},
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
      .fewest_operands = 1,
      .most_operands = 1,
  };
  text_vector operands;
  if (!arguments_parse(&syntax, argc, argv, &operands, status))
    return false;
  submission->manifest = operands.items[0];
  return true;
}

static int run_remotely(const struct submission *submission) {
  struct remote_submission remote = submission->remote;
  if (!remote.server)
    return usage_error("submit", "--detach and --json need --server");
  if (submission->jobs || submission->megabytes || submission->launcher)
    return usage_error("submit", "with --server, the service decides how the work is divided");
  remote.manifest = submission->manifest;
  remote.quiet = submission->quiet;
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
