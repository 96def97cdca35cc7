// `bfarm rollback`: takes a repository, and its clients, back to an earlier night.
#include <inttypes.h>
#include <stdio.h>

#include "common/base/kernel.h"
#include "coordinator/batch/batch.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/inheritance.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/source/repository/repository.h"

static void print_night(const struct night *night, bool is_current, struct arena *arena) {
  size_t listed = 0;
  vector_each (release, &night->releases)
    listed += release->is_listed;
  printf("%5" PRIu64 "  %s  %zu package%s", night->number, printable_text(arena, night->date),
         listed, listed == 1 ? "" : "s");
  if (night->is_rollback && night->restores)
    printf(", with the files of night %" PRIu64, night->restores);
  if (night->is_rollback && !night->restores)
    printf(", with the original files");
  puts(is_current ? " (current)" : "");
}

static int list_nights(const struct manifest *manifest, struct arena *arena) {
  struct repository repository = {manifest, .arena = arena};
  struct error error;
  bool is_read =
      repository_read(&repository, &error) &&
      (repository.nights.count || fail(&error, "%s has had no night yet", manifest->output));
  vector_each (night, &repository.nights)
    print_night(night, night == repository_current(&repository), arena);
  return exit_status_for(is_read, &error);
}

static int roll_back(const struct manifest *manifest, struct rollback_request request) {
  struct terminal terminal = {0};
  request.batch = (struct batch_request){manifest, .observer = terminal_observer(&terminal),
                                         .jobs = processor_count()};
  ignore_write_signals();
  enum batch_status status = batch_roll_back(&request);
  terminal_clear_progress(&terminal);
  return (int)status;
}

int rollback_main(int argc, char **argv) {
  struct rollback_request request = {0};
  bool lists = false;
  const struct command_option options[] = {
      {"to", 0, "NIGHT", "Go back to this night (default: the one before)",
       .number = &request.night, .most = UINT32_MAX},
      {"originals", 0, NULL, "Go back to the original files", .flag = &request.to_originals},
      {"list", 0, NULL, "Only list the nights that are kept", .flag = &lists},
      {"resume", 0, NULL, "Let later runs release the packages that were rolled back",
       .flag = &request.resumes},
  };
  const struct command_syntax syntax = {
      .name = "rollback",
      .operands = "MANIFEST",
      .description =
          "Releases an earlier night's files again in the manifest's repository, under higher\n"
          "versions, so that clients follow with an ordinary upgrade. Those packages then stay\n"
          "as they are until their originals or their settings change.\n\n"
          "Exit status: 0 if no package failed; 1 if some did; 2 for a bad command line or "
          "manifest.",
      .options = options,
      .option_count = COUNT_OF(options),
  };
  int status = EXIT_USAGE;
  const char *path = arguments_parse_one(syntax, argc, argv, &status);
  if (!path)
    return status;
  if ((request.night != 0) + request.to_originals + lists + request.resumes > 1)
    return usage_error(syntax.name, "give only one of the options");
  struct arena arena = {0};
  struct manifest manifest;
  struct error error;
  status = EXIT_USAGE;
  if (manifest_load(path, &arena, &manifest, &error))
    status = lists ? list_nights(&manifest, &arena) : roll_back(&manifest, request);
  else
    terminal_error("%s", error.text);
  arena_release(&arena);
  return status;
}
