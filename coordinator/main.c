// bfarm is one executable. Its first argument chooses a command from the table below.
#include <stdio.h>
#include <string.h>

#include "common/base/numbers.h"
#include "common/base/version.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/inheritance.h"
#include "worker/worker.h"

static int worker_command(int argc, char **argv) {
  static const struct command_syntax syntax = {
      .name = "worker",
      .operands = "",
      .description = "Serves a coordinator on standard input and output. `bfarm submit` starts it.",
  };
  text_vector operands;
  int status = EXIT_USAGE;
  return arguments_parse(&syntax, argc, argv, &operands, &status) ? worker_main() : status;
}

static const struct command commands[] = {
    {"init", init_main, "Write a starter manifest for some programs"},
    {"submit", submit_main, "Rewrite the programs and libraries that a manifest names"},
    {"profile", profile_main, "Show, merge and convert profiles"},
    {"inspect", inspect_main, "Say how a file was or could be optimized; list its functions"},
    {"report", report_main, "Tell how a batch went, here or as a web page"},
    {"rollback", rollback_main, "Take a repository and its clients back to an earlier night"},
    {"serve", serve_main, "Run submitted manifests from a durable queue"},
    {"status", status_main, "List a service's jobs"},
    {"wait", wait_main, "Wait for a job to end"},
    {"logs", logs_main, "Print a job's messages"},
    {"cancel", cancel_main, "Stop a job"},
    {"metrics", metrics_main, "Print a service's metrics for Prometheus"},
    {"merge-reports", merge_reports_main, "Join the reports of a batch that was run in parts"},
    {"worker", worker_command, "Serve a coordinator on standard input and output"},
};

static void print_help(FILE *stream) {
  fputs("Usage: bfarm COMMAND [ARGUMENT...]\n\n"
        "bfarm makes linked ELF programs and libraries faster, in batches, from their profiles.\n\n"
        "Commands:\n",
        stream);
  for (size_t i = 0; i < COUNT_OF(commands); i++)
    fprintf(stream, "  %-15s%s\n", commands[i].name, commands[i].summary);
  fputs("\nOptions:\n"
        "  -h, --help     Show this help; `bfarm COMMAND --help` shows a command's\n"
        "      --version  Show the version\n",
        stream);
}

static int run_command(int argc, char **argv) {
  if (*argv[0] == '-')
    return usage_error("", "unknown option %s; the command comes first", argv[0]);
  return commands_run("", commands, COUNT_OF(commands), argc, argv);
}

int main(int argc, char **argv) {
  fill_standard_descriptors();
  if (argc < 2) {
    print_help(stderr);
    return EXIT_USAGE;
  }
  if (!strcmp(argv[1], "--version")) {
    puts("bfarm " BFARM_VERSION);
    return EXIT_DONE;
  }
  if (strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0 && strcmp(argv[1], "help") != 0)
    return run_command(argc - 1, argv + 1);
  if (argc > 2)
    return run_command(2, (char *[]){argv[2], (char[]){"--help"}, NULL});
  print_help(stdout);
  return EXIT_DONE;
}
