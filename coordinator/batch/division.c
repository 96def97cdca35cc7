#include "coordinator/batch/division.h"

#include <inttypes.h>

#include "coordinator/files/path.h"
#include "coordinator/files/version.h"
#include "coordinator/text/json.h"

enum {
  HASH_DIGITS = 16,
  MOST_NAMED_PROFILES = 10,
};

json_t *part_record_to_json(const struct part_record *record) {
  return json_pack(
      "{s:i, s:i, s:s, s:o, s:o*, s:b, s:b, s:b, s:o, s:b, s:b, s:o, s:o, s:o, s:o, s:o}", "index",
      (int)record->part.index, "count", (int)record->part.count, "basis", record->basis, "profiles",
      json_from_texts(&record->profiles), "stopped", json_from_text(record->stopped), "rejected",
      record->is_rejected, "has_profiles", record->has_profiles, "any_matched", record->any_matched,
      "unmatched", json_from_texts(&record->unmatched), "any_instrumented",
      record->any_instrumented, "any_trained", record->any_trained, "current",
      json_from_texts(&record->current), "spared", json_from_texts(&record->spared), "deferred",
      json_from_texts(&record->deferred), "night", json_count(record->night), "releases",
      releases_to_json(&record->releases));
}

static const char *text_from(const json_t *value, struct arena *arena) {
  return json_is_string(value) ? arena_text(arena, json_string_value(value)) : NULL;
}

static text_vector texts_from(const json_t *list, struct arena *arena) {
  text_vector texts = {0};
  for (size_t i = 0; i < json_array_size(list); i++)
    if (json_is_string(json_array_get(list, i)))
      vector_push(arena, &texts, text_from(json_array_get(list, i), arena));
  return texts;
}

struct part_record part_record_from_json(const json_t *object, struct arena *arena) {
  return (struct part_record){
      .night = (uint64_t)member_number(object, "night"),
      .basis = text_from(json_object_get(object, "basis"), arena),
      .profiles = texts_from(json_object_get(object, "profiles"), arena),
      .stopped = text_from(json_object_get(object, "stopped"), arena),
      .is_rejected = member_is_true(object, "rejected"),
      .has_profiles = member_is_true(object, "has_profiles"),
      .any_matched = member_is_true(object, "any_matched"),
      .unmatched = texts_from(json_object_get(object, "unmatched"), arena),
      .any_instrumented = member_is_true(object, "any_instrumented"),
      .any_trained = member_is_true(object, "any_trained"),
      .current = texts_from(json_object_get(object, "current"), arena),
      .spared = texts_from(json_object_get(object, "spared"), arena),
      .deferred = texts_from(json_object_get(object, "deferred"), arena),
  };
}

bool judge_profiles(struct batch *batch, const struct part_record *whole, bool any_failed) {
  const text_vector *unmatched = &whole->unmatched;
  batch->sweep.spare_all = unmatched->count && !whole->any_matched;
  // A damaged image may be the one that they were meant for, and is the thing to report.
  if (batch->sweep.spare_all && !any_failed) {
    error_set(&batch->error,
              "the profiles match none of the images; `bfarm profile show %s` lists the builds "
              "that it was recorded on",
              unmatched->items[0]);
    return batch_reject(batch);
  }
  for (size_t i = 0; i < unmatched->count && i < MOST_NAMED_PROFILES; i++)
    batch_warn(batch,
               arena_format(&batch->arena, "the profile %s matches no image", unmatched->items[i]));
  if (unmatched->count > MOST_NAMED_PROFILES)
    batch_warn(batch, arena_format(&batch->arena, "%zu more profiles match no image",
                                   unmatched->count - MOST_NAMED_PROFILES));
  return true;
}

// Devices differ from node to node, and a new hard link moves the time of change.
static void add_version(struct buffer *key, const char *path, const struct stat *status) {
  uint64_t facts[] = {(uint64_t)status->st_size, modification_time(status), status->st_mode,
                      status->st_uid, status->st_gid};
  buffer_text(key, path);
  buffer_append(key, facts, sizeof facts);
}

static struct digest chain_input(struct digest so_far, const char *root,
                                 const struct input_file *input) {
  struct arena arena = {0};
  struct buffer key = {.arena = &arena};
  buffer_append(&key, &so_far, sizeof so_far);
  add_version(&key, input->path, &input->status);
  vector_each (name, &input->hard_links)
    buffer_text(&key, *name);
  vector_each (name, &input->links) {
    const char *target = path_read_link(&arena, path_join(&arena, root, *name));
    buffer_text(&key, *name);
    buffer_text(&key, target ? target : "");
  }
  struct digest digest = digest_of(buffer_bytes(&key));
  arena_release(&arena);
  return digest;
}

const char **part_bases(const struct manifest *manifest, const input_file_vector *inputs,
                        const text_vector *warnings, uint64_t count, struct arena *arena) {
  struct digest *digests = arena_new_array(arena, struct digest, count);
  struct buffer shared = {.arena = arena};
  buffer_append(&shared, &manifest->digest, sizeof manifest->digest);
  vector_each (warning, warnings)
    buffer_text(&shared, *warning);
  // Any package may decide what becomes of another part's.
  digests[0] = digest_of(buffer_bytes(&shared));
  vector_each (input, inputs)
    if (input->format)
      digests[0] = chain_input(digests[0], manifest->root, input);
  for (size_t i = 1; i < count; i++)
    digests[i] = digests[0];
  vector_each (input, inputs) {
    struct digest *digest = &digests[part_index_of(input->path, count) - 1];
    *digest = chain_input(*digest, manifest->root, input);
  }
  const char **bases = arena_new_array(arena, const char *, count);
  for (size_t i = 0; i < count; i++)
    bases[i] = digest_name(arena, digests[i]);
  return bases;
}

static const char *profile_version(const char *path, struct arena *arena) {
  struct buffer key = {.arena = arena};
  struct stat status = {0};
  stat(path, &status);
  add_version(&key, path_name(path), &status);
  uint64_t identity[] = {status.st_ino, (uint64_t)status.st_size};
  return arena_format(
      arena, "%016" PRIx64 "%016" PRIx64, hash_of(key.data, key.size, 0),
      hash_of(identity, sizeof identity, hash_of(path_name(path), strlen(path_name(path)), 0)));
}

text_vector profile_versions(const profile_file_vector *files, struct arena *arena) {
  text_vector versions = {0};
  vector_each (file, files)
    if (profile_kind_at(file->path) != PROFILE_NONE)
      vector_push(arena, &versions, profile_version(file->path, arena));
  return versions;
}

struct profile_survey survey_profiles(const profile_file_vector *files, struct arena *arena) {
  struct profile_survey survey = {0};
  vector_each (file, files) {
    enum profile_kind kind = profile_kind_at(file->path);
    if (kind == PROFILE_NONE)
      continue;
    const char *version = profile_version(file->path, arena);
    survey.count++;
    vector_push(arena, &survey.versions, arena_format(arena, "%.*s", HASH_DIGITS, version));
    if (kind == PROFILE_COUNTS)
      vector_push(arena, &survey.counts_files, version + HASH_DIGITS);
  }
  texts_sort(&survey.versions);
  texts_sort(&survey.counts_files);
  return survey;
}

bool profiles_are_same(const text_vector *versions, const struct profile_survey *now,
                       bool may_grow) {
  vector_each (both, versions) {
    char version[HASH_DIGITS + 1] = "";
    size_t length = strnlen(*both, HASH_DIGITS);
    memcpy(version, *both, length);
    if (!texts_contain(&now->versions, version) &&
        !(may_grow && texts_contain(&now->counts_files, *both + length)))
      return false;
  }
  return may_grow || versions->count == now->count;
}
