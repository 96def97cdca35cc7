// `bfarm serve`: the service's options.
#include <stdlib.h>

#include "common/base/kernel.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/inheritance.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/files/path.h"
#include "coordinator/image/schedule.h"
#include "coordinator/service/service.h"

#define DEFAULT_SOCKET_NAME "socket"

enum {
  MOST_CONCURRENCY = 64,
  DEFAULT_CONCURRENCY = 4,
  DEFAULT_KEPT_JOBS = 1000,
};

static const char *default_state(struct arena *arena) {
  const char *state = getenv("XDG_STATE_HOME");
  const char *home = getenv("HOME");
  if (state && *state == '/')
    return arena_format(arena, "%s/bfarm", state);
  return home && *home ? arena_format(arena, "%s/.local/state/bfarm", home) : NULL;
}

const char *default_socket(struct arena *arena) {
  const char *state = default_state(arena);
  return state ? path_join(arena, state, DEFAULT_SOCKET_NAME) : NULL;
}

static bool parse_settings(int argc, char **argv, struct service_settings *settings, int *status) {
  uint64_t workers = processor_count();
  uint64_t megabytes = 0;
  const struct command_option options[] = {
      {"state", 0, "FOLDER", "Keep the queue here (default: ~/.local/state/bfarm)",
       .text = &settings->state},
      {"socket", 0, "PATH", "Listen here (default: FOLDER/" DEFAULT_SOCKET_NAME ")",
       .text = &settings->socket},
      {"group", 0, "NAME", "Let this group use the socket too", .text = &settings->group},
      WORKERS_OPTION(&workers),
      {"concurrency", 0, "N", "Run N manifests at a time (default: 4)",
       .number = &settings->concurrency, .most = MOST_CONCURRENCY},
      {"memory", 0, "MB", "Keep all images in flight within MB megabytes", .number = &megabytes,
       .most = UINT32_MAX},
      LAUNCHER_OPTION(&settings->pool.launcher),
      {"keep", 0, "N", "Remember N ended jobs and their logs (default: 1000)",
       .number = &settings->kept_jobs, .most = UINT32_MAX},
      {"metrics-file", 0, "PATH", "Keep Prometheus metrics up to date in this file",
       .text = &settings->metrics_file},
  };
  const struct command_syntax syntax = {
      .name = "serve",
      .operands = "",
      .description = "Runs the manifests that `bfarm submit --server` sends, from a queue that "
                     "survives\nrestarts. Whoever may use the socket can run commands as the "
                     "service's user.",
      .options = options,
      .option_count = COUNT_OF(options),
  };
  text_vector operands;
  if (!arguments_parse(&syntax, argc, argv, &operands, status))
    return false;
  uint64_t memory = megabytes ? megabytes * MEGABYTE : default_memory_budget();
  settings->job_memory = memory / settings->concurrency;
  settings->pool.workers = (unsigned)workers;
  return true;
}

static int serve(struct service_settings *settings, struct arena *arena) {
  if (!settings->state || !*settings->state)
    return usage_error("serve", "name a folder for the queue with --state");
  if (!settings->socket)
    settings->socket = path_join(arena, settings->state, DEFAULT_SOCKET_NAME);
  ignore_write_signals();
  struct error error;
  return exit_status_for(service_run(settings, &error), &error);
}

int serve_main(int argc, char **argv) {
  struct arena arena = {0};
  struct service_settings settings = {.state = default_state(&arena),
                                      .concurrency = DEFAULT_CONCURRENCY,
                                      .kept_jobs = DEFAULT_KEPT_JOBS,
                                      .note = terminal_note,
                                      .complain = terminal_error};
  int status = EXIT_USAGE;
  if (parse_settings(argc, argv, &settings, &status))
    status = serve(&settings, &arena);
  arena_release(&arena);
  return status;
}
