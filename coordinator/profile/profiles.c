#include "coordinator/profile/profiles.h"

#include <stdatomic.h>

#include "coordinator/files/path.h"
#include "coordinator/profile/builds.h"
#include "coordinator/profile/census.h"
#include "coordinator/profile/formats/stored.h"
#include "coordinator/profile/load.h"
#include "coordinator/profile/recording/outlines.h"
#include "coordinator/profile/relation.h"
#include "coordinator/profile/selection.h"

struct profiles {
  struct arena arena;
  profile_file_vector files;
  struct profile sum;
  atomic_bool *matched; // For each file.
};

// A file that is named twice counts once, and the order of the names does not matter.
static void list_files(struct profiles *profiles, const struct profile_sources *sources) {
  struct arena *arena = &profiles->arena;
  text_vector paths = {0};
  text_vector optional = {0};
  vector_append(arena, &paths, sources->files.items, sources->files.count);
  vector_append(arena, &optional, sources->optional_files.items, sources->optional_files.count);
  texts_sort(&paths);
  texts_sort(&optional);
  vector_each (path, &paths)
    vector_push(arena, &profiles->files,
                (struct profile_file){.path = arena_text(arena, *path),
                                      .weight = 1,
                                      .optional = texts_contain(&optional, *path)});
  profiles->matched = arena_new_array(arena, atomic_bool, paths.count);
}

struct profiles *profiles_read(const struct profile_sources *sources, struct error *error) {
  struct arena arena = {0};
  struct profiles *profiles = arena_new(&arena, struct profiles);
  profiles->arena = arena;
  list_files(profiles, sources);
  if (!load_profiles(&profiles->files, sources->threads, &profiles->sum, error)) {
    profiles_free(profiles);
    return NULL;
  }
  struct error mishap = {0};
  struct build_search search = {
      .trees = sources->trees, .finder = sources->finder, .mishap = &mishap};
  vector_each (file, &profiles->files)
    if (file->is_image)
      vector_push(&profiles->arena, &search.given, file->path);
  resolve_builds(&profiles->sum, &search, false);
  vector_each (recording, &profiles->sum.recordings)
    (*recording)->is_current =
        sources->trees.count && is_among_images(&search, *recording, &sources->images);
  if (!mishap.cause)
    return profiles;
  // Without that build, an image might seem to have no profile, and lose its output.
  *error = mishap;
  profiles_free(profiles);
  return NULL;
}

void profiles_free(struct profiles *profiles) {
  profile_free(&profiles->sum);
  struct arena arena = profiles->arena;
  arena_release(&arena);
}

text_vector profiles_warnings(const struct profiles *profiles) {
  return profiles->sum.warnings;
}

bool profiles_mention(const struct profiles *profiles, const struct profile_subject *subject) {
  vector_each (recording, &profiles->sum.recordings)
    if (relation_of(*recording, subject) != RELATION_NONE)
      return true;
  return false;
}

bool profiles_for_image(struct profiles *profiles, const struct profile_subject *subject,
                        struct arena *arena, struct image_profile *result, struct error *error) {
  recording_vector used = {0};
  if (!select_counts(&profiles->sum.recordings, subject, arena, result, &used, error))
    return false;
  vector_each (recording, &used)
    vector_each (file, &(*recording)->files)
      profiles->matched[*file] = true;
  return true;
}

struct recorded profiles_census(const struct profiles *profiles, struct arena *arena) {
  return take_census(&profiles->sum, arena);
}

text_vector profiles_unmatched(struct profiles *profiles, struct arena *arena) {
  text_vector paths = {0};
  for (size_t i = 0; i < profiles->files.count; i++)
    if (profiles->files.items[i].is_profile && !profiles->matched[i])
      vector_push(arena, &paths, arena_text(arena, profiles->files.items[i].path));
  return paths;
}

size_t profiles_file_count(const struct profiles *profiles) {
  size_t count = 0;
  vector_each (file, &profiles->files)
    count += file->is_profile;
  return count;
}

bool profiles_store(struct profiles *profiles, struct pool_client *workers, const char *path,
                    struct error *error) {
  return add_outlines(&profiles->sum, workers, error) && store_profile(&profiles->sum, path, error);
}
