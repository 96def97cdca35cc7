// `bfarm inspect`: its options, and the files that they name.
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/kernel.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/inspect/inspection.h"
#include "coordinator/cli/terminal.h"

struct question {
  const char *path;
  text_vector profiles;
  const char *original;
  const char *function;
  const char *addresses;
  uint64_t base;
  uint64_t jobs;
};

static struct subject *open_subject(struct inspection *inspection, const char *path) {
  struct subject *subject = arena_new(&inspection->arena, struct subject);
  return subject_open(path, NULL, subject, &inspection->error) ? subject : NULL;
}

static bool open_files(struct inspection *inspection, const struct question *question) {
  struct error *error = &inspection->error;
  struct subject *file = inspection->file = open_subject(inspection, question->path);
  if (!file)
    return false;
  if (!file->is_output) {
    inspection->original = file;
    return !question->original ||
           fail(error, "bfarm did not write %s, so it has no --original", file->path);
  }
  inspection->output = file;
  if (!question->original)
    return !question->profiles.count ||
           fail(error, "%s is an output of bfarm; to use profiles, also give its --original",
                file->path);
  inspection->original = open_subject(inspection, question->original);
  return inspection->original &&
         (digest_equal(inspection->original->name.digest, file->map.original_digest) ||
          fail(error, "%s was not made from %s", file->path, question->original));
}

static bool answer(struct inspection *inspection, const struct question *question) {
  if (!open_files(inspection, question))
    return false;
  if (question->addresses)
    return inspect_addresses(inspection, question->addresses, question->base);
  if (question->profiles.count &&
      !load_profile(inspection, &question->profiles, (unsigned)question->jobs))
    return false;
  return question->function ? inspect_function(inspection, question->function)
                            : inspect_overview(inspection);
}

static int inspect(const struct question *question, enum inspection_format format) {
  struct inspection inspection = {
      .format = format, .color = terminal_has_color(STDOUT_FILENO), .rehearsal_file = -1};
  struct pool_settings settings = {.workers = (unsigned)question->jobs};
  inspection.workers = pool_start_alone(&settings, &inspection.error);
  bool done = false;
  if (inspection.workers) {
    done = answer(&inspection, question) &&
           (!fflush(stdout) || errno == EPIPE || fail_errno(&inspection.error, "standard output"));
    pool_stop_alone(inspection.workers);
  }
  if (inspection.original)
    subject_close(inspection.original);
  if (inspection.output)
    subject_close(inspection.output);
  if (inspection.rehearsal_file >= 0)
    close(inspection.rehearsal_file);
  arena_release(&inspection.arena);
  return exit_status_for(done, &inspection.error);
}

static const char *find_conflict(const struct question *question, bool json, bool dot,
                                 const char *base) {
  if (question->function && question->addresses)
    return "give either --function or --address";
  if (json && dot)
    return "give either --json or --dot";
  if (dot && !question->function)
    return "--dot needs --function";
  if (base && !question->addresses)
    return "--base needs --address";
  return question->addresses && question->profiles.count
             ? "--address takes no profiles; separate several addresses by commas"
             : NULL;
}

int inspect_main(int argc, char **argv) {
  struct question question = {.jobs = processor_count()};
  bool json = false;
  bool dot = false;
  const char *base = NULL;
  const struct command_option options[] = {
      {"function", 'f', "NAME", "List a function, by name or address, before and after",
       .text = &question.function},
      {"dot", 0, NULL, "Draw that function's graph, for Graphviz", .flag = &dot},
      {"address", 'a', "ADDRESS", "Map addresses (0x1a2b,NAME+0x1c) back to the original",
       .text = &question.addresses},
      {"base", 0, "ADDRESS", "They are from a process that loaded the file here", .text = &base},
      {"original", 0, "FILE", "The file that this output was made from",
       .text = &question.original},
      {"json", 0, NULL, "Print JSON", .flag = &json},
      PROCESSORS_OPTION(&question.jobs),
  };
  const struct command_syntax syntax = {
      .name = "inspect",
      .operands = "FILE [PROFILE...]",
      .description = "Says how a program or library was optimized, or whether it can be. With\n"
                     "profiles, it shows counts and what optimizing would do. It writes no file.",
      .options = options,
      .option_count = COUNT_OF(options),
      .fewest_operands = 1,
      .most_operands = SIZE_MAX,
  };
  text_vector operands;
  int status = EXIT_USAGE;
  if (!arguments_parse(&syntax, argc, argv, &operands, &status))
    return status;
  question.path = operands.items[0];
  question.profiles = (text_vector){operands.items + 1, operands.count - 1, 0};
  const char *conflict = find_conflict(&question, json, dot, base);
  if (conflict)
    return usage_error(syntax.name, "%s", conflict);
  if (base && !parse_hexadecimal(base, &question.base))
    return usage_error(syntax.name, "--base takes a hexadecimal address, not \"%s\"", base);
  return inspect(&question, json ? INSPECT_JSON : dot ? INSPECT_DOT : INSPECT_TEXT);
}
