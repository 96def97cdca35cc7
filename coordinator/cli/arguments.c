#include "coordinator/cli/arguments.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "coordinator/cli/terminal.h"
#include "coordinator/text/suggest.h"

enum {
  FIRST_LONG_CODE = 256, // getopt's code for an option with no letter is this plus its index.
  HELP_COLUMN = 22,
};

int usage_error(const char *command, const char *format, ...) {
  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  terminal_error("%s", message);
  fprintf(stderr, "Try 'bfarm %s%s--help'.\n", command, *command ? " " : "");
  return EXIT_USAGE;
}

int exit_status_for(bool done, const struct error *error) {
  if (!done)
    terminal_error("%s", error->text);
  return done ? EXIT_DONE : EXIT_FAILED;
}

static void print_help(const struct command_syntax *syntax, struct arena *arena) {
  printf("Usage: bfarm %s [OPTION...] %s\n\n%s\n\nOptions:\n", syntax->name, syntax->operands,
         syntax->description);
  for (size_t i = 0; i < syntax->option_count; i++) {
    const struct command_option *option = &syntax->options[i];
    const char *letter = option->letter ? arena_format(arena, "-%c,", option->letter) : "";
    const char *name =
        arena_format(arena, "%s %s", option->name, option->flag ? "" : option->value_name);
    printf("  %3s --%-*s%s\n", letter, HELP_COLUMN, name, option->help);
  }
  printf("  -h, --%-*s%s\n", HELP_COLUMN, "help", "Show this help");
}

static int unknown_option(const struct command_syntax *syntax, char *word) {
  if (optopt && strncmp(word, "--", 2) != 0)
    return usage_error(syntax->name, "unknown option -%c", optopt);
  word[strcspn(word, "=")] = '\0';
  if (optopt)
    return usage_error(syntax->name, "%s takes no value", word);
  struct suggestion suggestion = {.given = word + strspn(word, "-")};
  for (size_t i = 0; i < syntax->option_count; i++)
    suggestion_offer(&suggestion, syntax->options[i].name);
  if (suggestion.nearest)
    return usage_error(syntax->name, "unknown option %s; did you mean --%s?", word,
                       suggestion.nearest);
  return usage_error(syntax->name, "unknown option %s", word);
}

static int code_of(const struct command_syntax *syntax, size_t index) {
  char letter = syntax->options[index].letter;
  return letter ? letter : FIRST_LONG_CODE + (int)index;
}

static int store_value(const struct command_syntax *syntax, int code) {
  size_t index = 0;
  while (code_of(syntax, index) != code)
    index++;
  const struct command_option *option = &syntax->options[index];
  if (option->flag) {
    *option->flag = true;
  } else if (option->text) {
    *option->text = optarg;
  } else if (option->days) {
    char *end = NULL;
    if (!days_to_seconds(strtod(optarg, &end), option->days) || end == optarg || *end)
      return usage_error(syntax->name, "--%s takes " DAYS_RANGE ", not \"%s\"", option->name,
                         optarg);
  } else {
    char *end = NULL;
    *option->number = strtoull(optarg, &end, 10);
    if (!isdigit((unsigned char)*optarg) || *end || !*option->number ||
        *option->number > option->most)
      return usage_error(syntax->name, "--%s takes a number from 1 to %" PRIu64 ", not \"%s\"",
                         option->name, option->most, optarg);
  }
  return EXIT_DONE;
}

// Fills in getopt_long's table, and returns its string of letters.
static const char *describe_options(const struct command_syntax *syntax, struct arena *arena,
                                    struct option *table) {
  const char *letters = ":h";
  for (size_t i = 0; i < syntax->option_count; i++) {
    const struct command_option *option = &syntax->options[i];
    table[i] = (struct option){option->name, option->flag ? no_argument : required_argument, NULL,
                               code_of(syntax, i)};
    if (option->letter)
      letters = arena_format(arena, "%s%c%s", letters, option->letter, option->flag ? "" : ":");
  }
  table[syntax->option_count] = (struct option){"help", no_argument, NULL, 'h'};
  return letters;
}

static bool parse_options(const struct command_syntax *syntax, int argc, char **argv,
                          struct arena *arena, int *status) {
  struct option *table = arena_new_array(arena, struct option, syntax->option_count + 2);
  const char *letters = describe_options(syntax, arena, table);
  optind = 0;
  *status = EXIT_DONE;
  for (int code; !*status && (code = getopt_long(argc, argv, letters, table, NULL)) != -1;) {
    if (code == 'h') {
      print_help(syntax, arena);
      return false;
    }
    if (code == ':')
      *status = usage_error(syntax->name, "%s needs a value", argv[optind - 1]);
    else if (code == '?')
      *status = unknown_option(syntax, argv[optind - 1]);
    else
      *status = store_value(syntax, code);
  }
  return !*status;
}

bool arguments_parse(const struct command_syntax *syntax, int argc, char **argv,
                     text_vector *operands, int *status) {
  struct arena arena = {0};
  bool parsed = parse_options(syntax, argc, argv, &arena, status);
  arena_release(&arena);
  if (!parsed)
    return false;
  *operands = (text_vector){(const char **)argv + optind, (size_t)(argc - optind), 0};
  if (operands->count < syntax->fewest_operands)
    *status = usage_error(syntax->name, "%s needs %s", syntax->name, syntax->operands);
  else if (operands->count > syntax->most_operands)
    *status = usage_error(syntax->name, "unexpected argument \"%s\"",
                          operands->items[syntax->most_operands]);
  return !*status;
}

const char *arguments_parse_one(struct command_syntax syntax, int argc, char **argv, int *status) {
  text_vector operands;
  syntax.fewest_operands = syntax.most_operands = 1;
  return arguments_parse(&syntax, argc, argv, &operands, status) ? operands.items[0] : NULL;
}

int commands_run(const char *parent, const struct command *table, size_t count, int argc,
                 char **argv) {
  struct suggestion suggestion = {.given = argv[0]};
  for (size_t i = 0; i < count; i++) {
    if (!strcmp(argv[0], table[i].name))
      return table[i].run(argc, argv);
    suggestion_offer(&suggestion, table[i].name);
  }
  if (suggestion.nearest)
    return usage_error(parent, "unknown command \"%s\"; did you mean \"%s\"?", argv[0],
                       suggestion.nearest);
  return usage_error(parent, "unknown command \"%s\"", argv[0]);
}
