#include "coordinator/manifest/manifest.h"

#include <string.h>

#include "common/base/numbers.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/manifest/days.h"
#include "coordinator/manifest/placeholder.h"
#include "coordinator/manifest/version_suffix.h"
#include "coordinator/text/json.h"
#include "coordinator/text/suggest.h"

enum {
  DEFAULT_CACHE_MEGABYTES = 4096,
  DEFAULT_TIMEOUT_SECONDS = 3600,
  DEFAULT_MEASURE_SECONDS = 60,
  DEFAULT_KEEP_NIGHTS = 7,
  FEWEST_KEPT_NIGHTS = 2,
};

struct reader {
  struct arena *arena;
  struct error *error;
};

// A key of an object, and how its value gets into a member of a struct. Readers' messages leave
// the key out.
struct key {
  const char *name;
  bool (*read)(struct reader *reader, json_t *value, void *member);
  size_t offset;
};

static bool wrong_type(struct reader *reader, const json_t *value, const char *expected) {
  static const char *const type_names[] = {
      [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",    [JSON_STRING] = "a string",
      [JSON_INTEGER] = "a number", [JSON_REAL] = "a fraction", [JSON_TRUE] = "true",
      [JSON_FALSE] = "false",      [JSON_NULL] = "null",
  };
  return fail(reader->error, "expected %s, but found %s", expected, type_names[json_typeof(value)]);
}

static bool unknown_word(struct reader *reader, const char *what, const char *given,
                         const char *const *known, size_t count) {
  struct suggestion suggestion = {.given = given};
  const char *all = "";
  for (size_t i = 0; i < count; i++) {
    suggestion_offer(&suggestion, known[i]);
    all = arena_format(reader->arena, "%s%s%s", all, i ? ", " : "", known[i]);
  }
  if (suggestion.nearest)
    return fail(reader->error, "unknown %s \"%s\"; did you mean \"%s\"?", what, given,
                suggestion.nearest);
  return fail(reader->error, "unknown %s \"%s\"; choose from %s", what, given, all);
}

static bool read_object(struct reader *reader, json_t *object, const struct key *keys, size_t count,
                        void *record) {
  if (!json_is_object(object))
    return wrong_type(reader, object, "an object, in braces");
  const char **names = arena_new_array(reader->arena, const char *, count);
  for (size_t i = 0; i < count; i++)
    names[i] = keys[i].name;
  for (void *item = json_object_iter(object); item; item = json_object_iter_next(object, item)) {
    const char *name = json_object_iter_key(item);
    size_t i = 0;
    while (i < count && strcmp(names[i], name) != 0)
      i++;
    if (i == count)
      return unknown_word(reader, "key", name, names, count);
    if (!keys[i].read(reader, json_object_iter_value(item), (char *)record + keys[i].offset))
      return fail_within(reader->error, "\"%s\"", name);
  }
  return true;
}

static bool read_text(struct reader *reader, json_t *value, void *member) {
  if (!json_is_string(value))
    return wrong_type(reader, value, "a string");
  if (!json_string_length(value))
    return fail(reader->error, "the string is empty; fill it in or remove it");
  *(const char **)member = arena_text(reader->arena, json_string_value(value));
  return true;
}

// For the key by which editors find the schema.
static bool read_unused_text(struct reader *reader, json_t *value, void *member) {
  const char *text = NULL;
  (void)member;
  return read_text(reader, value, (void *)&text);
}

// One string stands for a list of one.
static bool read_texts(struct reader *reader, json_t *value, void *member) {
  text_vector *texts = member;
  bool single = json_is_string(value);
  if (!single && !json_is_array(value))
    return wrong_type(reader, value, "a list of strings");
  for (size_t i = 0; i < (single ? 1 : json_array_size(value)); i++) {
    const char *text = NULL;
    if (!read_text(reader, single ? value : json_array_get(value, i), (void *)&text))
      return fail_within(reader->error, "item %zu", i + 1);
    vector_push(reader->arena, texts, text);
  }
  return true;
}

static bool read_number(struct reader *reader, json_t *value, void *member) {
  // JSON knows no difference between 3 and 3.0.
  double real = json_real_value(value);
  if (json_number_value(value) < 0)
    return fail(reader->error, "the number must not be negative");
  if (!json_is_number(value) || real >= (double)INT64_MAX || real != (double)(int64_t)real)
    return wrong_type(reader, value, "a whole number");
  *(uint64_t *)member = json_is_real(value) ? (uint64_t)real : (uint64_t)json_integer_value(value);
  return true;
}

static bool read_days(struct reader *reader, json_t *value, void *member) {
  if (!json_is_number(value))
    return wrong_type(reader, value, "a number of days, or 0");
  return days_to_seconds(json_number_value(value), member) ||
         fail(reader->error, "give " DAYS_RANGE);
}

static bool read_boolean(struct reader *reader, json_t *value, void *member) {
  *(bool *)member = json_is_true(value);
  return json_is_boolean(value) || wrong_type(reader, value, "true or false");
}

static bool read_mode(struct reader *reader, json_t *value, void *member) {
  const char *name = NULL;
  if (!read_text(reader, value, (void *)&name))
    return false;
  const char *names[MODE_COUNT];
  for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
    names[mode] = mode_infos[mode].name;
    if (!strcmp(name, names[mode])) {
      *(enum mode *)member = mode;
      return true;
    }
  }
  return unknown_word(reader, "mode", name, names, MODE_COUNT);
}

static bool read_switches(struct reader *reader, json_t *value, void *member) {
  struct key keys[SWITCH_COUNT];
  bool on[SWITCH_COUNT];
  switch_set *switches = member;
  for (enum option_switch which = 0; which < SWITCH_COUNT; which++) {
    keys[which] = (struct key){switch_infos[which].key, read_boolean, which * sizeof *on};
    on[which] = has_switch(*switches, which);
  }
  if (!read_object(reader, value, keys, SWITCH_COUNT, on))
    return false;
  *switches = 0;
  for (enum option_switch which = 0; which < SWITCH_COUNT; which++)
    *switches |= (switch_set)on[which] << which;
  return true;
}

static bool read_override(struct reader *reader, json_t *value, struct override *override) {
  static const struct key keys[] = {
      {"images", read_texts, offsetof(struct override, images)},
      {"exclude", read_boolean, offsetof(struct override, exclude)},
      {"skip_functions", read_texts, offsetof(struct override, skip_functions)},
      {"options", read_switches, offsetof(struct override, switches)},
  };
  if (!read_object(reader, value, keys, COUNT_OF(keys), override))
    return false;
  for (enum option_switch which = 0; which < SWITCH_COUNT; which++)
    if (json_object_get(json_object_get(value, "options"), switch_infos[which].key))
      override->given_switches |= (switch_set)1 << which;
  return override->images.count || fail(reader->error, "add \"images\", to say what it applies to");
}

static void index_overrides(struct manifest *manifest, struct arena *arena) {
  text_vector globs = {0};
  for (size_t i = 0; i < manifest->overrides.count; i++) {
    vector_each (pattern, &manifest->overrides.items[i].images) {
      const char *glob = path_tidy(arena, *pattern);
      vector_push(arena, &globs, glob);
      vector_push(arena, &manifest->override_patterns, {*pattern, glob, i});
    }
  }
  manifest->override_index = glob_index_build(&globs, arena);
}

// `member` is the whole manifest.
static bool read_overrides(struct reader *reader, json_t *value, void *member) {
  struct manifest *manifest = member;
  if (!json_is_array(value))
    return wrong_type(reader, value, "a list of objects");
  for (size_t i = 0; i < json_array_size(value); i++) {
    struct override override = {0};
    if (!read_override(reader, json_array_get(value, i), &override))
      return fail_within(reader->error, "item %zu", i + 1);
    vector_push(reader->arena, &manifest->overrides, override);
  }
  index_overrides(manifest, reader->arena);
  return true;
}

static const struct key manifest_keys[] = {
    {"root", read_text, offsetof(struct manifest, root)},
    {"images", read_texts, offsetof(struct manifest, images)},
    {"profiles", read_texts, offsetof(struct manifest, profiles)},
    {"half_life_days", read_days, offsetof(struct manifest, half_life)},
    {"output", read_text, offsetof(struct manifest, output)},
    {"report", read_text, offsetof(struct manifest, report)},
    {"state", read_text, offsetof(struct manifest, state)},
    {"debug_output", read_text, offsetof(struct manifest, debug_output)},
    {"cache", read_text, offsetof(struct manifest, cache)},
    {"cache_megabytes", read_number, offsetof(struct manifest, cache_megabytes)},
    {"mode", read_mode, offsetof(struct manifest, mode)},
    {"seed", read_number, offsetof(struct manifest, seed)},
    {"options", read_switches, offsetof(struct manifest, switches)},
    {"overrides", read_overrides, 0},
    {"require_check", read_boolean, offsetof(struct manifest, require_check)},
    {"chroot", read_boolean, offsetof(struct manifest, chroot)},
    {"timeout_seconds", read_number, offsetof(struct manifest, timeout_seconds)},
    {"measure_seconds", read_number, offsetof(struct manifest, measure_seconds)},
    {"version_suffix", read_text, offsetof(struct manifest, version_suffix)},
    {"least_gain", read_number, offsetof(struct manifest, least_gain)},
    {"architectures", read_texts, offsetof(struct manifest, architectures)},
    {"repository", read_boolean, offsetof(struct manifest, repository)},
    {"sign", read_text, offsetof(struct manifest, sign)},
    {"keep_nights", read_number, offsetof(struct manifest, keep_nights)},
    {"$schema", read_unused_text, 0},
#define X(key, moment) {#key, read_texts, offsetof(struct manifest, key)},
    TRIALS(X)
#undef X
};

// Whether the path's own ".." components lead above where it starts.
static bool climbs_out(struct arena *arena, const char *path) {
  text_vector components = path_components(arena, path);
  long depth = 0;
  for (size_t i = 0; i < components.count && depth >= 0; i++)
    depth += strcmp(components.items[i], "..") ? 1 : -1;
  return depth < 0;
}

static bool check_keys(const struct manifest *manifest, struct arena *arena, struct error *error) {
  const struct mode_info *mode = &mode_infos[manifest->mode];
  if (!manifest->images.count)
    return fail(error,
                "\"images\" is missing or empty; list the files, folders or globs to rewrite");
  if (!manifest->output)
    return fail(error, "\"output\" is missing; name a folder for the rewritten images");
  if (!uses_profile(&mode->recipe) && manifest->train.count)
    return fail(error, "\"train\" has no use in mode \"%s\"; remove one of them", mode->name);
  if (!check_placeholders(&manifest->train, error))
    return false;
  if (manifest->sign && !manifest->repository)
    return fail(error, "\"sign\" signs a repository's indexes; add \"repository\": true");
  if (manifest->keep_nights < FEWEST_KEPT_NIGHTS)
    return fail(error,
                "\"keep_nights\" must be at least %d, as clients may still be fetching from the "
                "night before",
                FEWEST_KEPT_NIGHTS);
  if (manifest->require_check && !manifest->check.count)
    return fail(error, "\"require_check\" would withhold everything; add \"check\" with commands "
                       "that run the images");
  if (!version_suffix_check(manifest->version_suffix, error))
    return fail_within(error, "\"version_suffix\"");
  vector_each (image, &manifest->images)
    if (climbs_out(arena, *image))
      return fail(error, "\"images\": %s lies outside \"root\"; set \"root\" to a folder above it",
                  *image);
  return true;
}

static const char *locate(const struct manifest *manifest, struct arena *arena, const char *given,
                          const char *fallback) {
  return path_canonical(arena, path_join(arena, manifest->folder, given ? given : fallback));
}

// The defaults lie beside the name given to the output, even if that is a link to elsewhere.
static const char *output_stem(const struct manifest *manifest, struct arena *arena) {
  const char *output = path_join(arena, manifest->folder, manifest->output);
  const char *stem = path_join(arena, "/", path_tidy(arena, output));
  return strcmp(path_name(stem), "..") ? stem : path_canonical(arena, stem);
}

static void locate_paths(struct manifest *manifest, struct arena *arena) {
  const char *stem = output_stem(manifest, arena);
  manifest->root = locate(manifest, arena, manifest->root, ".");
  manifest->output = locate(manifest, arena, NULL, stem);
  manifest->report =
      locate(manifest, arena, manifest->report, arena_format(arena, "%s.report.json", stem));
  manifest->state = locate(manifest, arena, manifest->state, arena_format(arena, "%s.state", stem));
  manifest->debug_output =
      locate(manifest, arena, manifest->debug_output, arena_format(arena, "%s.debug", stem));
  manifest->cache =
      locate(manifest, arena, manifest->cache, path_join(arena, manifest->state, "cache"));
}

// The state folder may hold other things, such as the output, but not where bfarm keeps its own.
static bool check_outside_state(const struct manifest *manifest, const char *key, const char *path,
                                struct error *error) {
  const char *inside = path_inside(path, manifest->state);
  if (inside &&
      (path_inside(inside, "written") || bytes_start_with(text_bytes(inside), "work/run-")))
    return fail(error, "\"%s\": %s lies among bfarm's own files in \"state\"; name another place",
                key, path);
  return true;
}

static bool check_paths(const struct manifest *manifest, const char *own_path,
                        struct error *error) {
  const struct {
    const char *key;
    const char *path;
  } written[] = {{"output", manifest->output},
                 {"state", manifest->state},
                 {"debug_output", manifest->debug_output},
                 {"cache", manifest->cache}};
  struct stat status;
  if (stat(manifest->root, &status))
    return fail_errno(error, "\"root\": cannot use %s", manifest->root);
  if (!S_ISDIR(status.st_mode))
    return fail(error, "\"root\": %s is not a folder; name the tree that holds the images",
                manifest->root);
  for (size_t i = 0; i < COUNT_OF(written); i++) {
    if (path_inside(manifest->root, written[i].path))
      return fail(error,
                  "\"%s\": %s is or holds \"root\", and inputs are never modified; name "
                  "another folder",
                  written[i].key, written[i].path);
    if (!stat(written[i].path, &status) && !S_ISDIR(status.st_mode))
      return fail(error, "\"%s\": %s is a file; name a folder", written[i].key, written[i].path);
    if (path_inside(written[i].path, manifest->report))
      return fail(error, "\"report\": %s is needed as a folder for \"%s\"; name another file",
                  manifest->report, written[i].key);
    if (!check_outside_state(manifest, written[i].key, written[i].path, error))
      return false;
  }
  if (!check_outside_state(manifest, "report", manifest->report, error))
    return false;
  if (!strcmp(manifest->state, manifest->output))
    return fail(error, "\"state\" is the same folder as \"output\"; name another");
  if (!strcmp(manifest->report, own_path))
    return fail(error, "\"report\" would replace the manifest itself; name another file");
  if (!stat(manifest->report, &status) && !S_ISREG(status.st_mode))
    return fail(error, "\"report\": %s is not a regular file; name one", manifest->report);
  return true;
}

bool manifest_parse(const char *path, struct bytes text, struct arena *arena,
                    struct manifest *manifest, struct error *error) {
  const char *absolute = path_absolute(arena, path);
  if (!absolute)
    return fail_errno(error, "cannot tell the current folder");
  *manifest = (struct manifest){
      .name = arena_text(arena, path),
      .digest = digest_of(text),
      .folder = path_canonical(arena, path_folder(arena, absolute)),
      .half_life = DEFAULT_HALF_LIFE,
      .cache_megabytes = DEFAULT_CACHE_MEGABYTES,
      .mode = MODE_OPTIMIZE,
      .switches = default_switches(),
      .timeout_seconds = DEFAULT_TIMEOUT_SECONDS,
      .measure_seconds = DEFAULT_MEASURE_SECONDS,
      .version_suffix = DEFAULT_VERSION_SUFFIX,
      .least_gain = DEFAULT_LEAST_GAIN,
      .keep_nights = DEFAULT_KEEP_NIGHTS,
  };
  json_t *document = json_parse_document(text, path, error);
  if (!document)
    return false;
  struct reader reader = {arena, error};
  bool valid = read_object(&reader, document, manifest_keys, COUNT_OF(manifest_keys), manifest);
  json_decref(document);
  if (!valid || !check_keys(manifest, arena, error))
    return fail_within(error, "%s", path);
  locate_paths(manifest, arena);
  return check_paths(manifest, path_canonical(arena, absolute), error) ||
         fail_within(error, "%s", path);
}

bool manifest_load(const char *path, struct arena *arena, struct manifest *manifest,
                   struct error *error) {
  struct bytes text;
  if (!file_read(arena, path, MANIFEST_SIZE_LIMIT, &text, error))
    return fail_within(error, "%s", path);
  return manifest_parse(path, text, arena, manifest, error);
}
