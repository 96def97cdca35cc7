#include "coordinator/profile/find.h"

#include "coordinator/files/walk.h"

struct profile_finder {
  struct arena *arena;
  text_vector named;
  text_vector all;
  const char *problem;
};

static void add_profile(void *context, const struct resolution *file, bool named) {
  struct profile_finder *finder = context;
  const char *path = path_join(finder->arena, "/", file->path);
  vector_push(finder->arena, &finder->all, path);
  if (named)
    vector_push(finder->arena, &finder->named, path);
}

static void add_profile_problem(void *context, const char *path, const struct error *reason) {
  struct profile_finder *finder = context;
  if (!finder->problem)
    finder->problem = arena_format(finder->arena, "/%s: %s", path, reason->text);
}

bool find_profiles(const struct manifest *manifest, struct arena *arena,
                   struct profile_sources *sources, text_vector *warnings, struct error *error) {
  struct profile_finder finder = {.arena = arena};
  struct walk walk = {"/", {0}, &finder, add_profile, add_profile_problem};
  vector_each (pattern, &manifest->profiles) {
    size_t before = finder.all.count;
    walk_pattern(&walk, manifest->folder, *pattern);
    if (finder.problem)
      return fail(error, "\"profiles\": %s", finder.problem);
    if (finder.all.count == before)
      vector_push(arena, warnings, arena_format(arena, "\"profiles\": %s has no files", *pattern));
  }
  texts_sort(&finder.named);
  texts_sort(&finder.all);
  sources->files = finder.all;
  vector_each (file, &finder.all)
    if (!texts_contain(&finder.named, *file))
      vector_push(arena, &sources->optional_files, *file);
  return true;
}
