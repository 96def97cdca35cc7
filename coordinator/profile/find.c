#include "coordinator/profile/find.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "coordinator/files/walk.h"
#include "coordinator/profile/recording/weights.h"

struct file_search {
  struct profile_file pattern; // What the files that are found have in common.
  struct arena *arena;
  struct profile_query *query;
  struct error *error;
  bool has_problem;
};

static void add_file(void *context, const struct resolution *found, bool named) {
  struct file_search *search = context;
  struct profile_file file = search->pattern;
  file.path = arena_format(search->arena, "/%s", found->path);
  file.optional = !named;
  file.origin = named ? NULL : file.origin;
  vector_push(search->arena, &search->query->files, file);
}

static void note_problem(void *context, const char *path, const struct error *reason) {
  struct file_search *search = context;
  if (!search->has_problem)
    error_set(search->error, "/%s: %s", path, reason->text);
  search->has_problem = true;
}

static void note_passed_over(void *context, const char *path, const char *reason) {
  struct file_search *search = context;
  vector_push(search->arena, &search->query->warnings,
              arena_format(search->arena, "/%s: passed over: %s", path + (*path == '/'), reason));
}

// rsync and bfarm itself write under such names, and rename when they are done. A counts file is
// named after its program, though, whose name may start with a dot.
static bool is_unfinished(const char *name) {
  return *name == '.' && fnmatch("*-*-*.counts", name, 0);
}

// False if a glob matches nothing.
static bool search_for(struct file_search *search, const char *folder, const char *pattern) {
  search->pattern.origin = path_join(search->arena, folder, pattern);
  const struct walk walk = {"/",          {0},           search,          add_file,
                            note_problem, is_unfinished, note_passed_over};
  return walk_pattern(&walk, folder, pattern);
}

// What follows the last colon, if that may be meant as a number.
static const char *weight_in(const char *word) {
  const char *colon = strrchr(word, ':');
  return colon && colon[1] && strchr("0123456789.-+", colon[1]) &&
                 !colon[1 + strspn(colon + 1, "0123456789.,-+eE")]
             ? colon + 1
             : NULL;
}

// WORD:WEIGHT, unless files have such names.
static bool search_word(struct file_search *search, const char *folder, const char *word) {
  const char *weight = weight_in(word);
  search->pattern = (struct profile_file){.weight = 1};
  if (!weight || !access(path_join(search->arena, folder, word), F_OK))
    return search_for(search, folder, word);
  if (path_is_pattern(word) && search_for(search, folder, word))
    return true;
  char *end = NULL;
  search->pattern = (struct profile_file){.weight = strtod(weight, &end), .has_weight = true};
  if (!*end && search->pattern.weight >= LEAST_WEIGHT && search->pattern.weight <= GREATEST_WEIGHT)
    return search_for(search, folder,
                      arena_format(search->arena, "%.*s", (int)(weight - 1 - word), word));
  search->has_problem = true;
  return fail(search->error, "%s: a weight is a number from %.6f to %d, such as 3 or 0.5", word,
              LEAST_WEIGHT, GREATEST_WEIGHT);
}

// The order of the words must not matter.
static void unite(struct profile_file *file, const struct profile_file *same) {
  if (same->has_weight && (!file->has_weight || same->weight > file->weight))
    file->weight = same->weight;
  file->has_weight |= same->has_weight;
  file->optional &= same->optional;
  if (!same->origin || (file->origin && strcmp(same->origin, file->origin) < 0))
    file->origin = same->origin;
}

// Profiles that name no build are kept in the order of their files.
static void put_in_order(profile_file_vector *files, bool counts_files_once) {
  vector_sort_by_text(files);
  size_t kept = 0;
  vector_each (file, files) {
    if (counts_files_once && kept && !strcmp(files->items[kept - 1].path, file->path))
      unite(&files->items[kept - 1], file);
    else
      files->items[kept++] = *file;
  }
  files->count = kept;
}

bool find_profile_files(struct profile_query *query, struct arena *arena, text_vector *barren,
                        struct error *error) {
  const char *folder = query->folder ? query->folder : path_absolute(arena, "");
  if (!folder)
    return fail_errno(error, "the current folder");
  query->files = (profile_file_vector){0};
  query->warnings = (text_vector){0};
  struct file_search search = {.arena = arena, .query = query, .error = error};
  vector_each (word, &query->words) {
    size_t before = query->files.count;
    bool has_match = search_word(&search, folder, *word);
    if (search.has_problem)
      return false;
    if (!has_match && !barren)
      return fail(error, "%s: there is no such file", *word);
    if (barren && query->files.count == before)
      vector_push(arena, barren, *word);
  }
  put_in_order(&query->files, query->counts_files_once);
  texts_sort(&query->warnings);
  return true;
}

profile_file_vector all_profile_files(const struct profile_query *query, struct arena *arena) {
  profile_file_vector files = {0};
  vector_append(arena, &files, query->files.items, query->files.count);
  vector_append(arena, &files, query->further.items, query->further.count);
  put_in_order(&files, query->counts_files_once);
  return files;
}

bool find_profiles(const struct manifest *manifest, struct arena *arena,
                   struct profile_query *query, text_vector *warnings, struct error *error) {
  *query = (struct profile_query){manifest->folder, manifest->profiles, .counts_files_once = true,
                                  .half_life = manifest->half_life};
  text_vector barren = {0};
  if (!find_profile_files(query, arena, &barren, error))
    return fail_within(error, "\"profiles\"");
  vector_each (word, &barren)
    vector_push(arena, warnings, arena_format(arena, "\"profiles\": %s has no files", *word));
  return true;
}
