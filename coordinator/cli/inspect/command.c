// `bfarm inspect`: its options, and the files that they name.
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/kernel.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/inspect/inspection.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/files/temporary.h"

struct question {
  const char *path;
  text_vector profiles;
  const char *original;
  const char *function;
  const char *addresses;
  uint64_t base;
  uint64_t half_life;
  uint64_t jobs;
};

struct operands {
  struct operand file;
  struct operand original; // If it is given.
};

static bool is_one_image(const struct operand *operand) {
  return operand->kind == OPERAND_IMAGE || operand->kind == OPERAND_MEMBER;
}

static bool need_one_image(const struct operand *operand, const char *option, struct error *error) {
  if (operand->kind == OPERAND_PACKAGE)
    return fail(error, "%s needs one program or library; name it as %s/PATH", option,
                operand->text);
  return is_one_image(operand) ||
         fail(error, "%s needs one program or library, not a folder or a glob", option);
}

// As when the shell has expanded *.deb.
static bool check_profile_names(const text_vector *profiles, struct arena *arena,
                                struct error *error) {
  struct stat status;
  struct operand operand;
  struct error ignored;
  const char *first = profiles->count ? profiles->items[0] : "";
  bool is_package = !stat(first, &status) && S_ISREG(status.st_mode) &&
                    operand_read(first, arena, &operand, &ignored) &&
                    operand.kind == OPERAND_PACKAGE;
  return !is_package ||
         fail(error,
              "%s is no profile; to inspect several packages, name their folder or quote the glob",
              first);
}

static bool read_operands(struct inspection *inspection, const struct question *question,
                          struct operands *operands) {
  struct error *error = &inspection->error;
  const char *option = question->function    ? "--function"
                       : question->addresses ? "--address"
                       : question->original  ? "--original"
                                             : NULL;
  if (!check_profile_names(&question->profiles, &inspection->arena, error) ||
      !operand_read(question->path, &inspection->arena, &operands->file, error) ||
      (option && !need_one_image(&operands->file, option, error)))
    return false;
  return !question->original ||
         (operand_read(question->original, &inspection->arena, &operands->original, error) &&
          need_one_image(&operands->original, "--original", error));
}

static bool open_original(struct inspection *inspection, const struct operand *operand) {
  struct error *error = &inspection->error;
  struct subject *original = arena_new(&inspection->arena, struct subject);
  struct location location;
  if (!operand_locate(operand, inspection->scratch, &inspection->arena, &location, error) ||
      !subject_open(&location, original, error))
    return false;
  inspection->original = original;
  return digest_equal(original->name.digest, inspection->file->map.original_digest) ||
         fail(error, "%s was not made from %s", inspection->file->path, operand->text);
}

static bool open_files(struct inspection *inspection, const struct question *question,
                       const struct operands *operands) {
  struct error *error = &inspection->error;
  struct location location;
  if (!operand_locate(&operands->file, inspection->scratch, &inspection->arena, &location, error) ||
      !inspection_open(inspection, &location))
    return false;
  if (!inspection->output)
    return !question->original ||
           fail(error, "bfarm did not write %s, so it has no --original", location.path);
  if (!question->original)
    return !question->profiles.count ||
           fail(error, "%s is an output of bfarm; to use profiles, also give its --original",
                location.path);
  return open_original(inspection, &operands->original);
}

static bool need_counts(struct inspection *inspection) {
  return find_counts(inspection) &&
         (inspection->has_profile || fail(&inspection->error, "the profiles have no counts for %s",
                                          inspection->original->path));
}

static bool answer(struct inspection *inspection, const struct question *question,
                   const struct operands *operands) {
  const struct operand *file = &operands->file;
  if ((is_one_image(file) && !open_files(inspection, question, operands)) ||
      (question->profiles.count &&
       !read_profiles(inspection, file, &question->profiles, (unsigned)question->jobs)))
    return false;
  if (!is_one_image(file))
    return inspect_contents(inspection, file);
  if (question->addresses)
    return inspect_addresses(inspection, question->addresses, question->base);
  if (inspection->profiles && !need_counts(inspection))
    return false;
  return question->function ? inspect_function(inspection, question->function)
                            : inspect_overview(inspection);
}

static bool answer_with_workers(struct inspection *inspection, const struct question *question,
                                const struct operands *operands) {
  struct pool_settings settings = {.workers = (unsigned)question->jobs};
  inspection->workers = pool_start_alone(&settings, &inspection->error);
  if (!inspection->workers)
    return false;
  bool done = answer(inspection, question, operands);
  done = (!fflush(stdout) || errno == EPIPE || fail_errno(&inspection->error, "standard output")) &&
         done;
  pool_stop_alone(inspection->workers);
  if (inspection->profiles)
    profiles_free(inspection->profiles);
  return done;
}

static int inspect(const struct question *question, enum inspection_format format) {
  struct searched_trees searched = {.lock = PTHREAD_MUTEX_INITIALIZER};
  struct inspection inspection = {.format = format,
                                  .searched_trees = &searched,
                                  .color = terminal_has_color(STDOUT_FILENO),
                                  .rehearsal_file = -1,
                                  .half_life = question->half_life};
  struct operands operands = {0};
  struct temporary_folder scratch = {0};
  bool done = read_operands(&inspection, question, &operands);
  if (done && (operand_has_packages(&operands.file) || operand_has_packages(&operands.original)))
    done = temporary_folder_open(&scratch, &inspection.arena, &inspection.error);
  inspection.scratch = scratch.path;
  done = done && answer_with_workers(&inspection, question, &operands);
  inspection_close(&inspection);
  table_free(&searched.answers);
  temporary_folder_close(&scratch);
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
  struct question question = {.half_life = DEFAULT_HALF_LIFE, .jobs = processor_count()};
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
      HALF_LIFE_OPTION(&question.half_life),
      {"json", 0, NULL, "Print JSON", .flag = &json},
      PROCESSORS_OPTION(&question.jobs),
  };
  const struct command_syntax syntax = {
      .name = "inspect",
      .operands = "FILE [PROFILE...]",
      .description =
          "Says how a program or library was optimized, or whether it can be. With\n"
          "profiles, it shows counts and what optimizing would do. It leaves no file.\n\n"
          "FILE may also be a package, a container image, a folder or a quoted glob, whose\n"
          "images are then listed. PACKAGE/PATH names one of them.",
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
