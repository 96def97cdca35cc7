// `bfarm submit`: runs a manifest here, or hands it to a service.
#include <ctype.h>
#include <stdlib.h>

#include "common/base/kernel.h"
#include "common/base/numbers.h"
#include "coordinator/batch/batch.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/inheritance.h"
#include "coordinator/cli/interrupts.h"
#include "coordinator/cli/submit.h"
#include "coordinator/cli/terminal.h"

struct canceller {
  atomic_bool cancelled;
  struct pool_client *workers;
};

static void cancel(void *context) {
  struct canceller *canceller = context;
  canceller->cancelled = true;
  pool_cancel(canceller->workers);
}

static int run_here(const struct submit_options *asked, const struct manifest *manifest) {
  struct interrupts interrupts;
  struct error error;
  interrupts_block(&interrupts);
  struct pool_settings settings = {.workers = (unsigned)asked->jobs, .launcher = asked->launcher};
  struct canceller canceller = {.workers = pool_start_alone(&settings, &error)};
  if (!canceller.workers)
    return exit_status_for(false, &error);
  struct terminal terminal = {.quiet = asked->quiet};
  interrupts_watch(&interrupts, cancel, &canceller);
  enum batch_status status = batch_run(&(struct batch_request){
      .manifest = manifest,
      .workers = canceller.workers,
      .observer = terminal_observer(&terminal),
      .jobs = settings.workers,
      .memory_budget = asked->megabytes * MEGABYTE,
      .part = asked->part,
      .retrain = asked->retrain,
      .cancelled = &canceller.cancelled,
  });
  interrupts_unwatch(&interrupts);
  terminal_clear_progress(&terminal);
  pool_stop_alone(canceller.workers);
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

static bool parse_options(int argc, char **argv, struct submit_options *asked, int *status) {
  const char *part = NULL;
  const struct command_option options[] = {
      WORKERS_OPTION(&asked->jobs),
      {"memory", 0, "MB", "Keep the images in flight within MB megabytes",
       .number = &asked->megabytes, .most = UINT32_MAX},
      LAUNCHER_OPTION(&asked->launcher),
      {"part", 0, "K/N", "Do only the Kth of N shares of the images", .text = &part},
      {"retrain", 0, NULL, "Run \"train\" and \"measure\" even if nothing has changed",
       .flag = &asked->retrain},
      {"quiet", 'q', NULL, "Print only warnings and errors", .flag = &asked->quiet},
      {"server", 0, "SOCKET", "Hand the manifest to `bfarm serve`", .text = &asked->server},
      {"detach", 0, NULL, "With --server: print the job's number, and do not wait",
       .flag = &asked->detach},
      {"json", 0, NULL, "With --server: print the job as JSON", .flag = &asked->json},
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
  asked->manifest = arguments_parse_one(syntax, argc, argv, status);
  if (!asked->manifest)
    return false;
  if (part && !parse_part(part, &asked->part))
    *status = usage_error(syntax.name, "--part takes K/N with K from 1 to N, not \"%s\"", part);
  return !*status;
}

static int run_remotely(const struct submit_options *asked) {
  if (!asked->server)
    return usage_error("submit", "--detach and --json need --server");
  if (asked->jobs || asked->megabytes || asked->launcher || asked->part.count)
    return usage_error("submit", "with --server, the service decides how the work is divided");
  return submit_to_server(asked);
}

int submit_main(int argc, char **argv) {
  struct submit_options asked = {0};
  int status = EXIT_USAGE;
  if (!parse_options(argc, argv, &asked, &status))
    return status;
  if (asked.server || asked.detach || asked.json)
    return run_remotely(&asked);
  if (!asked.jobs)
    asked.jobs = processor_count();
  ignore_write_signals();
  struct arena arena = {0};
  struct manifest manifest;
  struct error error;
  if (manifest_load(asked.manifest, &arena, &manifest, &error)) {
    status = run_here(&asked, &manifest);
  } else {
    terminal_error("%s", error.text);
    status = EXIT_USAGE;
  }
  arena_release(&arena);
  return status;
}
