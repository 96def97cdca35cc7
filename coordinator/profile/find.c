#include "coordinator/profile/find.h"

#include "coordinator/files/walk.h"

struct file_search {
  uint64_t weight;
  struct arena *arena;
  profile_file_vector *files;
  struct error *error;
  bool has_problem;
};

static void add_file(void *context, const struct resolution *file, bool named) {
  struct file_search *search = context;
  const char *path = path_join(search->arena, "/", file->path);
  vector_push(search->arena, search->files,
              (struct profile_file){.path = path, .weight = search->weight, .optional = !named});
}

static void note_problem(void *context, const char *path, const struct error *reason) {
  struct file_search *search = context;
  if (!search->has_problem)
    error_set(search->error, "/%s: %s", path, reason->text);
  search->has_problem = true;
}

bool find_profile_files(const char *pattern, uint64_t weight, struct arena *arena,
                        profile_file_vector *files, struct error *error) {
  const char *folder = path_absolute(arena, "");
  if (!folder)
    return fail_errno(error, "the current folder");
  struct file_search search = {weight, arena, files, error, false};
  const struct walk walk = {"/", {0}, &search, add_file, note_problem};
  if (!walk_pattern(&walk, folder, pattern) && !search.has_problem)
    return fail(error, "%s: there is no such file", pattern);
  return !search.has_problem;
}

void set_profile_files(struct profile_sources *sources, const profile_file_vector *files,
                       struct arena *arena) {
  text_vector named = {0};
  vector_each (file, files) {
    vector_push(arena, &sources->files, file->path);
    if (!file->optional)
      vector_push(arena, &named, file->path);
  }
  texts_sort(&named);
  texts_sort(&sources->files);
  vector_each (path, &sources->files)
    if (!texts_contain(&named, *path))
      vector_push(arena, &sources->optional_files, *path);
}

bool find_profiles(const struct manifest *manifest, struct arena *arena,
                   struct profile_sources *sources, text_vector *warnings, struct error *error) {
  profile_file_vector files = {0};
  struct file_search search = {1, arena, &files, error, false};
  const struct walk walk = {"/", {0}, &search, add_file, note_problem};
  vector_each (pattern, &manifest->profiles) {
    size_t before = files.count;
    walk_pattern(&walk, manifest->folder, *pattern);
    if (search.has_problem)
      return fail_within(error, "\"profiles\"");
    if (files.count == before)
      vector_push(arena, warnings, arena_format(arena, "\"profiles\": %s has no files", *pattern));
  }
  set_profile_files(sources, &files, arena);
  return true;
}
