// The options and operands of one command, and the help text that lists them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"
#include "common/base/vector.h"
#include "coordinator/manifest/days.h"

enum exit_status {
  EXIT_DONE = 0,
  EXIT_FAILED = 1,     // Some of the work failed.
  EXIT_USAGE = 2,      // A bad command line or manifest.
  EXIT_NO_SERVICE = 3, // It cannot be reached, or cannot use its queue.
};

// Prints the error unless the work is `done`.
int exit_status_for(bool done, const struct error *error);

// Exactly one of `flag`, `text`, `number` and `days` is set, and receives the value.
struct command_option {
  const char *name; // Without the dashes.
  char letter;      // Or zero.
  const char *value_name;
  const char *help;
  bool *flag;
  const char **text;
  uint64_t *number; // From 1 to `most`.
  uint64_t most;
  uint64_t *days; // In seconds.
};

// Options that several commands have.
// clang-format off
#define WORKERS_OPTION(count) {"jobs", 'j', "N", \
    "Use N worker processes (default: one for each processor)", .number = (count), .most = 4096}
#define PROCESSORS_OPTION(count) {"jobs", 'j', "N", \
    "Use N processors (default: all)", .number = (count), .most = 1024}
#define LAUNCHER_OPTION(command) {"launcher", 0, "COMMAND", \
    "Start each worker through COMMAND, such as srun", .text = (command)}
#define HALF_LIFE_OPTION(seconds) {"half-life", 0, "DAYS", \
    "Dated profiles fade by half in DAYS (default: 7; 0: never)", .days = (seconds)}
// clang-format on

enum {
  MEGABYTE = 1 << 20, // The unit of --memory.
};

struct command_syntax {
  const char *name;     // "submit"
  const char *operands; // "MANIFEST"
  const char *description;
  const struct command_option *options;
  size_t option_count;
  size_t fewest_operands;
  size_t most_operands;
};

// argv[0] is the command's name. Options may follow operands, and "--" ends them. The operands
// are borrowed from `argv`, which is reordered. Returns false if the command is to end with
// `*status` at once: after --help, or after a message about a mistake.
bool arguments_parse(const struct command_syntax *syntax, int argc, char **argv,
                     text_vector *operands, int *status);

// The same for a command that takes exactly one operand, whatever `syntax` says of their number.
// Returns that operand, or NULL if the command is to end.
const char *arguments_parse_one(struct command_syntax syntax, int argc, char **argv, int *status);

// Prints the message and where to find help. Returns EXIT_USAGE.
int usage_error(const char *command, const char *format, ...) __attribute__((format(printf, 2, 3)));

// A row of a table of commands. `run` gets the name as argv[0], and returns the exit status.
struct command {
  const char *name;
  int (*run)(int argc, char **argv);
  const char *summary;
};

// Runs the command that argv[0] names. `parent` is the word before it, or empty.
int commands_run(const char *parent, const struct command *table, size_t count, int argc,
                 char **argv);
