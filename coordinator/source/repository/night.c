#include "coordinator/source/repository/night.h"

#include "coordinator/source/package/extract.h"

enum {
  NIGHT_VERSION = 1,
};

const char *release_identity(const char *name, const char *version, const char *architecture,
                             struct arena *arena) {
  return arena_format(arena, "%s %s %s", name, version, architecture ? architecture : "all");
}

#define RELEASE_FORM "{s:s, s:s, s:I, s:s, s:s, s:s, s:s, s:s, s:s, s:b, s:b, "

json_t *releases_to_json(const release_vector *releases) {
  json_t *list = json_array();
  vector_each (release, releases)
    json_array_append_new(list,
                          json_pack(RELEASE_FORM "s:o*}", "original", release->identity, "manager",
                                    release->manager, "number", (json_int_t)release->number,
                                    "version", release->version, "input", release->input,
                                    "input_digest", release->input_digest, "content",
                                    release->content, "output", release->output, "output_digest",
                                    release->output_digest, "listed", release->is_listed, "stock",
                                    release->is_stock, "pinned", json_from_text(release->pinned)));
  return list;
}

static void keep_texts(struct arena *arena, const char **const *texts, size_t count) {
  for (size_t i = 0; i < count; i++)
    *texts[i] = *texts[i] ? arena_text(arena, *texts[i]) : NULL;
}

static bool stays_inside(const char *path, struct arena *arena) {
  return *path != '/' && packed_path(arena, path);
}

static bool release_from_json(json_t *object, struct arena *arena, struct release *release) {
  json_int_t number = 0;
  int is_listed = 0;
  int is_stock = 0;
  if (json_unpack(object, RELEASE_FORM "s?s}", "original", &release->identity, "manager",
                  &release->manager, "number", &number, "version", &release->version, "input",
                  &release->input, "input_digest", &release->input_digest, "content",
                  &release->content, "output", &release->output, "output_digest",
                  &release->output_digest, "listed", &is_listed, "stock", &is_stock, "pinned",
                  &release->pinned))
    return false;
  const char **const texts[] = {&release->identity, &release->manager,       &release->version,
                                &release->input,    &release->input_digest,  &release->content,
                                &release->output,   &release->output_digest, &release->pinned};
  keep_texts(arena, texts, COUNT_OF(texts));
  release->number = (uint64_t)number;
  release->is_listed = is_listed;
  release->is_stock = is_stock;
  return number > 0 && stays_inside(release->output, arena);
}

bool releases_from_json(const json_t *list, struct arena *arena, release_vector *releases,
                        struct error *error) {
  for (size_t i = 0; i < json_array_size(list); i++) {
    struct release release = {0};
    if (!release_from_json(json_array_get(list, i), arena, &release))
      return fail(error, "its package number %zu is damaged", i + 1);
    vector_push(arena, releases, release);
  }
  return true;
}

// What nights_are_alike() compares.
static json_t *substance_of(const struct night *night) {
  return json_pack("{s:o*, s:o, s:o}", "signer", json_from_text(night->signer), "managers",
                   json_from_texts(&night->managers), "packages",
                   releases_to_json(&night->releases));
}

bool nights_are_alike(const struct night *one, const struct night *other) {
  json_t *left = substance_of(one);
  json_t *right = substance_of(other);
  bool are_alike = json_equal(left, right);
  json_decref(left);
  json_decref(right);
  return are_alike;
}

struct bytes night_pack(const struct night *night, struct arena *arena) {
  json_t *files = json_object();
  vector_each (file, &night->files)
    json_object_set_new(files, file->path, json_string(file->digest));
  json_t *object =
      json_pack("{s:i, s:I, s:s, s:o*, s:o}", "version", NIGHT_VERSION, "night",
                (json_int_t)night->number, "date", night->date, "restores",
                night->is_rollback ? json_count(night->restores) : NULL, "files", files);
  json_t *substance = substance_of(night);
  json_object_update(object, substance);
  struct buffer text = {.arena = arena};
  buffer_json(&text, object, JSON_INDENT(1));
  buffer_print(&text, "\n");
  json_decref(substance);
  json_decref(object);
  return buffer_bytes(&text);
}

static bool night_from_json(json_t *object, struct arena *arena, struct night *night,
                            struct error *error) {
  const json_t *managers = json_object_get(object, "managers");
  const json_t *releases = json_object_get(object, "packages");
  if (member_number(object, "version") != NIGHT_VERSION)
    return fail(error, "it is not of version %d; a later bfarm may have written it", NIGHT_VERSION);
  *night = (struct night){.number = (uint64_t)member_number(object, "night"),
                          .date = member_text(object, "date"),
                          .is_rollback = json_object_get(object, "restores"),
                          .restores = (uint64_t)member_number(object, "restores"),
                          .signer = member_text(object, "signer")};
  if (!night->date || !json_is_array(managers) || !json_is_array(releases))
    return fail(error, "it is damaged");
  keep_texts(arena, (const char **const[]){&night->date, &night->signer}, 2);
  for (size_t i = 0; i < json_array_size(managers); i++)
    if (json_is_string(json_array_get(managers, i)))
      vector_push(arena, &night->managers,
                  arena_text(arena, json_string_value(json_array_get(managers, i))));
  json_t *files = json_object_get(object, "files");
  for (void *file = json_object_iter(files); file; file = json_object_iter_next(files, file)) {
    const char *path = json_object_iter_key(file);
    const char *digest = json_string_value(json_object_iter_value(file));
    if (digest && stays_inside(path, arena))
      vector_push(arena, &night->files, {arena_text(arena, path), arena_text(arena, digest)});
  }
  if (!releases_from_json(releases, arena, &night->releases, error))
    return false;
  vector_sort_by_text(&night->releases);
  return true;
}

bool night_unpack(struct bytes text, struct arena *arena, struct night *night,
                  struct error *error) {
  json_error_t problem;
  json_t *object = json_loadb((const char *)text.data, text.size, 0, &problem);
  bool is_read = object ? night_from_json(object, arena, night, error)
                        : fail(error, "it is damaged: %s", problem.text);
  json_decref(object);
  return is_read;
}
