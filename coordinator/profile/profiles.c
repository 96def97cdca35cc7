#include "coordinator/profile/profiles.h"

#include <stdatomic.h>

#include "coordinator/files/path.h"
#include "coordinator/profile/builds.h"
#include "coordinator/profile/census.h"
#include "coordinator/profile/formats/stored.h"
#include "coordinator/profile/recording/outlines.h"
#include "coordinator/profile/relation.h"
#include "coordinator/profile/selection.h"
#include "coordinator/profile/uploads.h"

struct profiles {
  struct arena arena;
  profile_file_vector files;
  struct profile sum;
  struct relation_index index; // Of `sum`.
  size_t file_count;
  atomic_bool *matched; // For each file.
};

static bool stands_for_profiles(const struct profiles *profiles, size_t index) {
  const struct profile_file *file = &profiles->files.items[index];
  return file->group ? file->group == index + 1 : file->is_profile;
}

struct profiles *profiles_read(const struct profile_sources *sources, struct error *error) {
  struct arena arena = {0};
  struct profiles *profiles = arena_new(&arena, struct profiles);
  profiles->arena = arena;
  if (!load_query(&sources->query, sources->threads, &profiles->arena, &profiles->files,
                  &profiles->sum, error)) {
    profiles_free(profiles);
    return NULL;
  }
  profiles->matched = arena_new_array(&profiles->arena, atomic_bool, profiles->files.count);
  for (size_t i = 0; i < profiles->files.count; i++)
    profiles->file_count += stands_for_profiles(profiles, i);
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
  profiles->index = relation_index_of(&profiles->sum.recordings, &profiles->arena);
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
  struct arena scratch = {0};
  bool has_any = related_recordings(&profiles->index, subject, &scratch).count;
  arena_release(&scratch);
  return has_any;
}

bool profiles_for_image(struct profiles *profiles, const struct profile_subject *subject,
                        struct arena *arena, struct image_profile *result, struct error *error) {
  recording_vector used = {0};
  recording_vector related = related_recordings(&profiles->index, subject, arena);
  if (!select_counts(&related, subject, arena, result, &used, error))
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
  for (size_t i = 0; i < profiles->files.count; i++) {
    const struct profile_file *file = &profiles->files.items[i];
    if (stands_for_profiles(profiles, i) && !profiles->matched[i])
      vector_push(arena, &paths, arena_text(arena, file->group ? file->origin : file->path));
  }
  texts_sort(&paths);
  return paths;
}

size_t profiles_file_count(const struct profiles *profiles) {
  return profiles->file_count;
}

bool profiles_store(struct profiles *profiles, struct pool_client *workers, const char *path,
                    struct error *error) {
  return add_outlines(&profiles->sum, workers, error) && store_profile(&profiles->sum, path, error);
}
