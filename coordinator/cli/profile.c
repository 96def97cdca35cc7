// `bfarm profile`: show, merge and convert.
#include <stdio.h>

#include "common/base/kernel.h"
#include "common/base/texts.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/profile_show.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/files/version.h"
#include "coordinator/profile/convert.h"
#include "coordinator/profile/formats/stored.h"
#include "coordinator/profile/recording/outlines.h"
#include "coordinator/profile/uploads.h"

#define DEFAULT_TOP 10
// The end of the year 9999. Milliseconds, given by mistake, lie beyond it.
#define LATEST_TIME UINT64_C(253402300799)

// One run of a subcommand.
struct invocation {
  struct profile_query query;
  struct arena arena;
  struct error error;
  const char *output;
  const char *image;
  const char *root;
  uint64_t jobs;
  uint64_t time; // For a merge, or zero.
  enum output_format format;
  struct show_settings show;

  profile_file_vector files;
  struct build_search search;
  struct profile profile;
};

static bool load(struct invocation *invocation) {
  struct arena *arena = &invocation->arena;
  if (!find_profile_files(&invocation->query, arena, NULL, &invocation->error) ||
      !load_query(&invocation->query, (unsigned)invocation->jobs, arena, &invocation->files,
                  &invocation->profile, &invocation->error))
    return false;

  bool has_profile = false;
  vector_each (file, &invocation->files) {
    has_profile |= file->is_profile;
    if (file->is_image)
      vector_push(arena, &invocation->search.given, file->path);
  }
  if (invocation->image)
    vector_push(arena, &invocation->search.given, invocation->image);
  if (invocation->root)
    vector_push(arena, &invocation->search.trees, invocation->root);
  return has_profile || fail(&invocation->error, "none of the files is a profile");
}

static bool show(struct invocation *invocation, struct pool_client *workers) {
  (void)workers;
  invocation->show.search = &invocation->search;
  show_profile(&invocation->profile, &invocation->show);
  return !fflush(stdout) || fail_errno(&invocation->error, "standard output");
}

static void warn_of_missing_builds(struct profile *profile) {
  size_t missing = 0;
  const struct recording *heaviest = NULL;
  vector_each (each, &profile->recordings) {
    const struct recording *recording = *each;
    bool is_file = !recording->paths.count || recording->paths.items[0][0] == '/';
    if (recording->functions.count || recording->build_path || recording->translated || !is_file)
      continue;
    missing++;
    if (!heaviest || recording->samples > heaviest->samples)
      heaviest = recording;
  }
  if (heaviest)
    profile_warn(profile,
                 "%zu of the recorded builds could not be found, such as %s; without fingerprints, "
                 "their counts will fit no later build. Name those files too, or give --root",
                 missing, recording_name(heaviest, &profile->arena));
}

static bool merge(struct invocation *invocation, struct pool_client *workers) {
  struct profile *profile = &invocation->profile;
  if (invocation->time)
    profile->time = invocation->time;
  resolve_builds(profile, &invocation->search, true);
  if (!add_outlines(profile, workers, &invocation->error) ||
      !store_profile(profile, invocation->output, &invocation->error))
    return false;
  warn_of_missing_builds(profile);
  return true;
}

static bool convert(struct invocation *invocation, struct pool_client *workers) {
  // A merge keeps all that it reads, but this keeps only one image's share.
  vector_each (file, &invocation->files)
    if (is_same_file(invocation->output, file->path))
      return fail(&invocation->error, "%s is one of the inputs; name another file with --output",
                  invocation->output);
  // Profiles that name no image are about this one, whatever other builds are given.
  struct build_search own = {.given = {&invocation->image, 1, 0}};
  resolve_builds(&invocation->profile, &invocation->search, false);
  resolve_builds(&invocation->profile, &own, true);
  struct conversion conversion = {invocation->format, invocation->image, invocation->output,
                                  workers};
  return convert_profile(&invocation->profile, &conversion, &invocation->error);
}

typedef bool subcommand_action(struct invocation *invocation, struct pool_client *workers);

static int run(struct invocation *invocation, subcommand_action *act) {
  struct pool_settings settings = {.workers = (unsigned)invocation->jobs};
  struct pool_client *workers =
      load(invocation) ? pool_start_alone(&settings, &invocation->error) : NULL;
  bool done = workers && act(invocation, workers);
  if (workers)
    pool_stop_alone(workers);
  terminal_warnings(&invocation->profile.warnings);
  profile_free(&invocation->profile);
  arena_release(&invocation->arena);
  return exit_status_for(done, &invocation->error);
}

static struct command_option root_option(struct invocation *invocation) {
  const char *help = "Also look for the recorded builds in this tree";
  return (struct command_option){"root", 0, "FOLDER", help, .text = &invocation->root};
}

static bool parse(const char *name, const char *description, const struct command_option *options,
                  size_t option_count, int argc, char **argv, struct invocation *invocation,
                  int *status) {
  struct command_syntax syntax = {
      name, "FILE[:WEIGHT]...", description, options, option_count, 1, SIZE_MAX};
  invocation->jobs = processor_count();
  invocation->query.half_life = DEFAULT_HALF_LIFE;
  return arguments_parse(&syntax, argc, argv, &invocation->query.words, status);
}

static int show_main(int argc, char **argv) {
  struct invocation invocation = {.show.top = DEFAULT_TOP};
  const struct command_option options[] = {
      {"json", 0, NULL, "Print JSON", .flag = &invocation.show.json},
      {"top", 0, "N", "List N functions of each image (default: 10)",
       .number = &invocation.show.top, .most = UINT32_MAX},
      root_option(&invocation),
      HALF_LIFE_OPTION(&invocation.query.half_life),
      PROCESSORS_OPTION(&invocation.jobs),
  };
  int status = EXIT_USAGE;
  if (!parse("profile show", "Lists the hot images and functions of profiles of any kind.", options,
             COUNT_OF(options), argc, argv, &invocation, &status))
    return status;
  return run(&invocation, show);
}

static int merge_main(int argc, char **argv) {
  struct invocation invocation = {0};
  const struct command_option options[] = {
      {"output", 'o', "FILE", "Write the merged profile here", .text = &invocation.output},
      {"time", 0, "SECONDS", "Date it so, as by `date +%s` (default: as the newest input)",
       .number = &invocation.time, .most = LATEST_TIME},
      root_option(&invocation),
      HALF_LIFE_OPTION(&invocation.query.half_life),
      PROCESSORS_OPTION(&invocation.jobs),
  };
  int status = EXIT_USAGE;
  if (!parse(
          "profile merge",
          "Adds up profiles of any kinds into one small file, with fingerprints that let it apply\n"
          "to later builds. A program or library among the files is taken for a recorded build.",
          options, COUNT_OF(options), argc, argv, &invocation, &status))
    return status;
  if (!invocation.output)
    return usage_error("profile merge", "give the file to write with --output");
  return run(&invocation, merge);
}

static int convert_main(int argc, char **argv) {
  struct invocation invocation = {0};
  static const char *const formats[] = {[FORMAT_STORED] = "bfarm",
                                        [FORMAT_FDATA] = "fdata",
                                        [FORMAT_PREAGGREGATED] = "pre-aggregated"};
  const char *format = formats[FORMAT_STORED];
  const struct command_option options[] = {
      {"to", 0, "FORMAT", "fdata, pre-aggregated, or bfarm (the default)", .text = &format},
      {"image", 0, "FILE", "The program or library to write about", .text = &invocation.image},
      {"output", 'o', "FILE", "Write the profile here", .text = &invocation.output},
      root_option(&invocation),
      HALF_LIFE_OPTION(&invocation.query.half_life),
      PROCESSORS_OPTION(&invocation.jobs),
  };
  int status = EXIT_USAGE;
  if (!parse("profile convert",
             "Writes what profiles of any kinds say about one image, for BOLT or for bfarm.",
             options, COUNT_OF(options), argc, argv, &invocation, &status))
    return status;
  if (!invocation.image || !invocation.output)
    return usage_error("profile convert", "give both --image and --output");
  for (; invocation.format < COUNT_OF(formats); invocation.format++)
    if (!strcmp(format, formats[invocation.format]))
      return run(&invocation, convert);
  return usage_error("profile convert", "--to takes fdata, pre-aggregated or bfarm, not \"%s\"",
                     format);
}

static const struct command subcommands[] = {
    {"record", profile_record_main, "Sample the whole machine, and leave one small profile"},
    {"show", show_main, "List the hot images and functions"},
    {"merge", merge_main, "Add profiles up into one that also fits later builds"},
    {"fold", profile_fold_main, "Replace the old uploads in a folder with one file"},
    {"convert", convert_main, "Convert to and from BOLT's fdata and pre-aggregated text"},
};

static void print_help(FILE *stream) {
  fputs("Usage: bfarm profile COMMAND [OPTION...] [FILE...]\n\nCommands:\n", stream);
  for (size_t i = 0; i < COUNT_OF(subcommands); i++)
    fprintf(stream, "  %-10s%s\n", subcommands[i].name, subcommands[i].summary);
  fputs("\n`bfarm profile COMMAND --help` shows a command's options.\n", stream);
}

int profile_main(int argc, char **argv) {
  if (argc < 2 || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
    print_help(argc < 2 ? stderr : stdout);
    return argc < 2 ? EXIT_USAGE : EXIT_DONE;
  }
  return commands_run("profile", subcommands, COUNT_OF(subcommands), argc - 1, argv + 1);
}
