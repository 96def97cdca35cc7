// The options and operands of one command, and the help text that lists them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/vector.h"

enum exit_status {
  EXIT_DONE = 0,
  EXIT_FAILED = 1, // Some of the work failed.
  EXIT_USAGE = 2,  // A bad command line or manifest.
};

// Exactly one of `flag`, `text` and `number` is set, and receives the value.
struct command_option {
  const char *name; // Without the dashes.
  char letter;      // Or zero.
  const char *value_name;
  const char *help;
  bool *flag;
  const char **text;
  uint64_t *number; // From 1 to `most`.
  uint64_t most;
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
