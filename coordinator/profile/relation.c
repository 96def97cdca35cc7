#include "coordinator/profile/relation.h"

#include <ctype.h>

#include "common/model/address_map.h"
#include "coordinator/files/path.h"

// Whether one path ends in the other, at a slash. Empty paths are related to none.
static bool paths_related(const char *a, const char *b) {
  a += strspn(a, "/");
  b += strspn(b, "/");
  const char *shorter = strlen(a) < strlen(b) ? a : b;
  const char *longer = shorter == a ? b : a;
  const char *tail = longer + strlen(longer) - strlen(shorter);
  return *shorter && !strcmp(tail, shorter) && (tail == longer || tail[-1] == '/');
}

// Passes over numbers that follow a dot or a dash, as in libLLVM-14.so.1 and server-v2.
static const char *skip_versions(const char *name) {
  while (*name && strchr(".-_", *name) && isdigit((unsigned char)name[1 + (name[1] == 'v')]))
    for (name += 1 + (name[1] == 'v'); isdigit((unsigned char)*name);)
      name++;
  return name;
}

static bool same_but_for_versions(const char *a, const char *b) {
  for (;; a++, b++) {
    a = skip_versions(a);
    b = skip_versions(b);
    if (*a != *b || !*a)
      return *a == *b;
  }
}

enum relation relation_of(const struct recording *recording,
                          const struct profile_subject *subject) {
  struct bytes build_id = subject->image->build_id;
  if (same_build_id(recording->build_id, build_id) ||
      (recording_has_digest(recording) && digest_equal(recording->digest, subject->name.digest)))
    return RELATION_SAME;
  bool differs = (recording->build_id.size && build_id.size) || recording_has_digest(recording);
  // An output's own profile has been led back to its original. It still counts as the output's, so
  // that the output is refused with the advice to submit that original.
  if (recording->translated && image_section_named(subject->image, ADDRESS_MAP_SECTION))
    differs = false;
  if (differs && recording->is_current)
    return RELATION_NONE;
  if (!recording->paths.count)
    return recording->build_id.size ? RELATION_NONE : RELATION_UNNAMED;

  enum relation relation = RELATION_NONE;
  vector_each (path, &recording->paths) {
    if (paths_related(*path, subject->path))
      return differs ? RELATION_EARLIER : RELATION_SAME;
    if (differs && same_but_for_versions(path_name(*path), path_name(subject->path)))
      relation = RELATION_NAMESAKE;
  }
  return relation;
}

static uint64_t key_of(const void *data, size_t size) {
  return size ? hash_of(data, size, 0) >> 1 : 0;
}

static uint64_t key_of_build_id(struct bytes build_id) {
  build_id = significant_part(build_id);
  return key_of(build_id.data, build_id.size);
}

static uint64_t key_of_name(const char *path) {
  uint64_t key = 0;
  for (const char *at = skip_versions(path_name(path)); *at; at = skip_versions(at + 1))
    key = hash_of(at, 1, key);
  return key >> 1;
}

struct relation_index relation_index_of(const recording_vector *recordings, struct arena *arena) {
  struct relation_index index = {.recordings = recordings};
  for (size_t i = 0; i < recordings->count; i++) {
    const struct recording *recording = recordings->items[i];
    // One that names no image gets the key zero, which every image looks up.
    if (recording->build_id.size || !recording->paths.count)
      vector_push(arena, &index.keys, {key_of_build_id(recording->build_id), i});
    if (recording_has_digest(recording))
      vector_push(arena, &index.keys, {key_of(&recording->digest, sizeof(struct digest)), i});
    vector_each (path, &recording->paths)
      vector_push(arena, &index.keys, {key_of_name(*path), i});
  }
  vector_sort(&index.keys);
  return index;
}

recording_vector related_recordings(const struct relation_index *index,
                                    const struct profile_subject *subject, struct arena *arena) {
  const uint64_t keys[] = {0, key_of_build_id(subject->image->build_id),
                           key_of(&subject->name.digest, sizeof(struct digest)),
                           key_of_name(subject->path)};
  address_vector found = {0};
  for (size_t i = 0; i < COUNT_OF(keys); i++) {
    relation_key_vector same;
    vector_slice(&same, &index->keys, keys[i], keys[i] + 1);
    vector_each (key, &same)
      vector_push(arena, &found, key->recording);
  }
  vector_sort(&found);
  recording_vector related = {0};
  vector_each (number, &found) {
    struct recording *recording = index->recordings->items[*number];
    if ((number == found.items || *number != number[-1]) &&
        relation_of(recording, subject) != RELATION_NONE)
      vector_push(arena, &related, recording);
  }
  return related;
}
