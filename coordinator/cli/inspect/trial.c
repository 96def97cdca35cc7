// What a batch would do with one file: read its profile, and rewrite it, here into memory.
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "coordinator/cli/inspect/inspection.h"
#include "coordinator/files/walk.h"
#include "coordinator/text/json.h"

struct profile_search {
  struct inspection *inspection;
  struct profile_sources sources;
  bool has_problem;
};

static void add_file(void *context, const struct resolution *file, bool named) {
  struct profile_search *search = context;
  struct arena *arena = &search->inspection->arena;
  const char *path = path_join(arena, "/", file->path);
  vector_push(arena, &search->sources.files, path);
  if (!named)
    vector_push(arena, &search->sources.optional_files, path);
}

static void note_problem(void *context, const char *path, const struct error *reason) {
  struct profile_search *search = context;
  error_set(&search->inspection->error, "/%s: %s", path, reason->text);
  search->has_problem = true;
}

static bool find_profiles(struct profile_search *search, const text_vector *patterns) {
  struct error *error = &search->inspection->error;
  char folder[PATH_MAX];
  if (!getcwd(folder, sizeof folder))
    return fail_errno(error, "the current folder");
  const struct walk walk = {"/", {0}, search, add_file, note_problem};
  vector_each (pattern, patterns)
    if (!walk_pattern(&walk, folder, *pattern) && !search->has_problem)
      return fail(error, "%s: there is no such file", *pattern);
  texts_sort(&search->sources.files);
  texts_sort(&search->sources.optional_files);
  return !search->has_problem;
}

static void print_warnings(const text_vector *warnings, struct arena *arena) {
  vector_each (warning, warnings)
    fprintf(stderr, "bfarm: warning: %s\n", printable_text(arena, *warning));
}

bool load_profile(struct inspection *inspection, const text_vector *patterns, unsigned threads) {
  struct arena *arena = &inspection->arena;
  const struct subject *original = inspection->original;
  struct profile_search search = {inspection, .sources.threads = threads};
  if (!find_profiles(&search, patterns))
    return false;
  // A profile that was recorded on the output is read back through the output's map.
  if (inspection->output)
    vector_push(arena, &search.sources.files, inspection->output->name.path);
  vector_push(arena, &search.sources.trees, "/");
  struct profiles *profiles = profiles_read(&search.sources, &inspection->error);
  if (!profiles)
    return false;
  text_vector warnings = profiles_warnings(profiles);
  print_warnings(&warnings, arena);
  const struct profile_subject subject = {&original->image, original->name, original->name.path + 1,
                                          inspection->workers};
  inspection->has_profile =
      profiles_for_image(profiles, &subject, arena, &inspection->profile, &inspection->error);
  if (inspection->has_profile)
    print_warnings(&inspection->profile.warnings, arena);
  profiles_free(profiles);
  if (inspection->has_profile && counts_empty(&inspection->profile.counts))
    return fail(&inspection->error, "the profiles have no counts for %s", original->path);
  return inspection->has_profile;
}

bool try_rewriting(struct inspection *inspection) {
  struct arena *arena = &inspection->arena;
  const struct subject *original = inspection->original;
  // A file in memory leaves nothing behind, however this process ends.
  inspection->trial_file = memfd_create("bfarm-trial", MFD_CLOEXEC);
  if (inspection->trial_file < 0)
    return fail_errno(&inspection->error, "cannot make a file in memory");
  struct image_job job = {
      .image = &original->image,
      .name = original->name,
      .recipe = default_recipe(inspection->has_profile ? MODE_OPTIMIZE : MODE_SHUFFLE),
      .counts = inspection->has_profile ? &inspection->profile.counts : NULL,
      .output = inspection->trial_file,
      .output_path = arena_format(arena, "/proc/%d/fd/%d", getpid(), inspection->trial_file),
      .root = "/",
      .path = original->name.path + 1,
      .debug_output = -1,
  };
  rewrite_image(inspection->workers, &job, arena, &inspection->trial);
  print_warnings(&inspection->trial.warnings, arena);
  if (inspection->trial.status == STATUS_FAILED)
    return fail(&inspection->error, "%s: %s", original->path, inspection->trial.reason);
  if (inspection->trial.status != STATUS_REWRITTEN)
    return true;
  struct subject *output = arena_new(arena, struct subject);
  if (!subject_open("the trial's output", job.output_path, output, &inspection->error))
    return false;
  inspection->output = output;
  return true;
}
