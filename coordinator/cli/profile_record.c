// `bfarm profile record`.
#include <inttypes.h>
#include <unistd.h>

#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/inheritance.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/record/record.h"
#include "coordinator/record/spool.h"
#include "coordinator/report/messenger.h"

enum {
  DEFAULT_SECONDS = 60,
  MOST_SECONDS = 24 * 60 * 60,
  // A prime, so that samples do not keep step with a program's own timers.
  DEFAULT_FREQUENCY = 499,
  MOST_FREQUENCY = 100000,
};

static void announce(const struct profile *profile, const char *path) {
  struct terminal terminal = {0};
  struct messenger messenger = {terminal_observer(&terminal), .lock = PTHREAD_MUTEX_INITIALIZER};
  size_t images = profile->recordings.count;
  say(&messenger, SEVERITY_SUMMARY, "%" PRIu64 " %s in %zu image%s: %s", profile->samples,
      profile->branches ? "samples with branch records" : "plain samples", images,
      images == 1 ? "" : "s", path);
}

static bool record(const struct record_request *request, const char *folder, uint64_t kept,
                   struct error *error) {
  struct profile profile = {0};
  const char *path = NULL;
  int lock = -1;
  if (spool_check(folder, error) && record_machine(request, &profile, error)) {
    terminal_warnings(&profile.warnings);
    lock = kept ? spool_lock(folder) : -1;
    path = spool_add(folder, &profile, &profile.arena, error);
  }
  if (path)
    announce(&profile, path);
  bool done = path && (!kept || spool_trim(folder, kept, path, error));
  if (lock >= 0)
    close(lock);
  profile_free(&profile);
  return done;
}

int profile_record_main(int argc, char **argv) {
  struct record_request request = {DEFAULT_SECONDS, DEFAULT_FREQUENCY, NULL};
  const char *folder = NULL;
  uint64_t kept = 0;
  const struct command_option options[] = {
      {"output", 'o', "FOLDER", "Leave the profile here, under a new name", .text = &folder},
      {"seconds", 0, "N", "Sample for N seconds (default: 60)", .number = &request.seconds,
       .most = MOST_SECONDS},
      {"frequency", 'F', "N", "Take N samples a second on each busy processor (default: 499)",
       .number = &request.frequency, .most = MOST_FREQUENCY},
      {"keep", 0, "N", "Then remove all but the newest N recordings from the folder",
       .number = &kept, .most = UINT32_MAX},
      {"root", 0, "FOLDER", "Also look in this tree for the files of processes that have ended",
       .text = &request.root},
  };
  const struct command_syntax syntax = {
      "profile record",
      "",
      "Samples the whole machine with perf, containers included, and leaves one stored profile.\n"
      "It takes branch records where the processor has them. Run it as root.",
      options,
      COUNT_OF(options),
      0,
      0};
  text_vector operands = {0};
  int status = EXIT_USAGE;
  if (!arguments_parse(&syntax, argc, argv, &operands, &status))
    return status;
  if (!folder || !*folder)
    return usage_error("profile record", "give the folder to write to with --output");
  ignore_write_signals();
  struct error error = {0};
  return exit_status_for(record(&request, folder, kept, &error), &error);
}
