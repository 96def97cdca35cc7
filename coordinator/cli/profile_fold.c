// `bfarm profile fold`.
#include <stdio.h>
#include <time.h>

#include "common/base/kernel.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/inheritance.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/profile/fold.h"
#include "coordinator/text/json.h"

static void print_result(const struct fold_result *result, struct arena *arena) {
  if (result->folded)
    printf("folded %zu upload%s into %s", result->folded, result->folded == 1 ? "" : "s",
           printable_text(arena, result->path));
  else
    printf("nothing to fold");
  if (result->removed > result->folded)
    printf("; removed %zu that it held already", result->removed - result->folded);
  printf("; %zu other file%s\n", result->left, result->left == 1 ? " stays" : "s stay");
}

int profile_fold_main(int argc, char **argv) {
  struct fold_request request = {.half_life = HALF_LIFE_AS_BEFORE, .kept_age = SECONDS_PER_DAY};
  uint64_t jobs = processor_count();
  const struct command_option options[] = {
      {"keep", 0, "DAYS", "Leave the newest DAYS of uploads (default: 1)",
       .days = &request.kept_age},
      {"half-life", 0, "DAYS", "That of the nights (default: as in the last fold, or 7)",
       .days = &request.half_life},
      PROCESSORS_OPTION(&jobs),
  };
  const struct command_syntax syntax = {
      .name = "profile fold",
      .operands = "FOLDER",
      .description =
          "Replaces the old uploads in a folder, and in those below it, with one file that gives\n"
          "a night the same counts. Uploads are stored profiles with a date; other files stay.\n"
          "It may be stopped at any time, and may run beside nights and uploads.",
      .options = options,
      .option_count = COUNT_OF(options),
  };
  int status = EXIT_USAGE;
  request.folder = arguments_parse_one(syntax, argc, argv, &status);
  if (!request.folder)
    return status;
  request.threads = (unsigned)jobs;
  request.now = (uint64_t)time(NULL);
  ignore_write_signals();
  struct arena arena = {0};
  struct fold_result result;
  struct error error;
  bool done = fold_uploads(&request, &arena, &result, &error);
  terminal_warnings(&result.warnings);
  if (done)
    print_result(&result, &arena);
  arena_release(&arena);
  return exit_status_for(done, &error);
}
