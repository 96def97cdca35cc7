#include "coordinator/cli/html/document.h"

#include "coordinator/files/folder.h"
#include "coordinator/report/report.h"
#include "coordinator/text/json.h"

// A list of these ends with a NULL key. Members that it does not name may be anything.
struct member_rule {
  const char *key;
  json_type type;
  bool required;
  const struct member_rule *inside; // Of an object, or of each object in an array.
};

static const struct member_rule heat_members[] = {
    {"start", JSON_STRING, true, NULL},
    {"end", JSON_STRING, true, NULL},
    {"buckets", JSON_ARRAY, true, NULL},
    {0},
};

static const struct member_rule figure_members[] = {
    {"size_before", JSON_INTEGER, true, NULL},
    {"size_after", JSON_INTEGER, true, NULL},
    {"heat_before", JSON_OBJECT, false, heat_members},
    {"heat_after", JSON_OBJECT, false, heat_members},
    {"heat_stayed", JSON_OBJECT, false, heat_members},
    {0},
};

static const struct member_rule function_members[] = {
    {"total", JSON_INTEGER, true, NULL},
    {"rewritten", JSON_INTEGER, true, NULL},
    {"skipped", JSON_INTEGER, true, NULL},
    {0},
};

static const struct member_rule skip_members[] = {
    {"address", JSON_STRING, true, NULL},
    {"reason", JSON_STRING, true, NULL},
    {"weight", JSON_INTEGER, true, NULL},
    {0},
};

static const struct member_rule blame_members[] = {{"address", JSON_STRING, true, NULL}, {0}};

static const struct member_rule measurement_members[] = {
    {"command", JSON_STRING, true, NULL}, {"ratio", JSON_REAL, true, NULL},
    {"low", JSON_REAL, true, NULL},       {"high", JSON_REAL, true, NULL},
    {"rounds", JSON_INTEGER, true, NULL}, {0},
};

static const struct member_rule image_members[] = {
    {"path", JSON_STRING, true, NULL},
    {"status", JSON_STRING, true, NULL},
    {"reason", JSON_STRING, false, NULL},
    {"functions", JSON_OBJECT, true, function_members},
    {"skips", JSON_ARRAY, true, skip_members},
    {"figures", JSON_OBJECT, false, figure_members},
    {"profile", JSON_OBJECT, false, NULL},
    {"warnings", JSON_ARRAY, false, NULL},
    {"warning_codes", JSON_ARRAY, false, NULL},
    {"blamed", JSON_ARRAY, false, blame_members},
    {"held_back", JSON_OBJECT, false, measurement_members},
    {0},
};

static const struct member_rule report_members[] = {
    {"mode", JSON_STRING, true, NULL},
    {"options", JSON_OBJECT, true, NULL},
    {"timings", JSON_OBJECT, true, NULL},
    {"warnings", JSON_ARRAY, true, NULL},
    {"images", JSON_ARRAY, true, image_members},
    {"measurements", JSON_ARRAY, false, measurement_members},
    {0},
};

static bool check_members(const json_t *object, const struct member_rule *members,
                          struct error *error);

static bool check_member(const json_t *value, const struct member_rule *member,
                         struct error *error) {
  static const char *const types[] = {[JSON_OBJECT] = "an object",
                                      [JSON_ARRAY] = "a list",
                                      [JSON_STRING] = "a string",
                                      [JSON_INTEGER] = "a whole number",
                                      [JSON_REAL] = "a number"};
  if (!value)
    return !member->required || fail(error, "\"%s\" is missing", member->key);
  if (member->type == JSON_REAL ? !json_is_number(value) : json_typeof(value) != member->type)
    return fail(error, "\"%s\" is not %s", member->key, types[member->type]);
  if (!member->inside)
    return true;
  if (json_is_object(value))
    return check_members(value, member->inside, error) || fail_within(error, "%s", member->key);
  for (size_t i = 0; i < json_array_size(value); i++)
    if (!check_members(json_array_get(value, i), member->inside, error))
      return fail_within(error, "%s[%zu]", member->key, i);
  return true;
}

static bool check_members(const json_t *object, const struct member_rule *members,
                          struct error *error) {
  for (const struct member_rule *member = members; member->key; member++)
    if (!check_member(json_object_get(object, member->key), member, error))
      return false;
  return true;
}

static bool check_report(const json_t *report, struct error *error) {
  json_int_t version = member_number(report, "version");
  if (version > REPORT_VERSION)
    return fail(error, "a later release of bfarm wrote it, in version %lld of the format", version);
  if (version < 1 || !json_object_get(report, "summary"))
    return fail(error, "this is not a report; `bfarm submit` writes one, as OUTPUT.report.json");
  return check_members(report, report_members, error);
}

json_t *report_load(const char *path, struct error *error) {
  struct arena arena = {0};
  struct bytes text;
  json_t *report = NULL;
  if (file_read(&arena, path, REPORT_SIZE_LIMIT, &text, error))
    report = json_parse_document(text, path, error);
  else
    error_prefix(error, "%s", path);
  arena_release(&arena);
  if (report && !check_report(report, error)) {
    error_prefix(error, "%s", path);
    json_decref(report);
    return NULL;
  }
  return report;
}
