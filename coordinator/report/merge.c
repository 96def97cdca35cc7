#include "coordinator/report/merge.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/numbers.h"
#include "coordinator/files/folder.h"
#include "coordinator/text/json.h"

const char *part_report_path(const char *report, struct part part, struct arena *arena) {
  const char *dot = strrchr(report, '.');
  const char *suffix = dot && !strcmp(dot, ".json") ? dot : report + strlen(report);
  return arena_format(arena, "%.*s.part-%" PRIu64 "-of-%" PRIu64 "%s", (int)(suffix - report),
                      report, part.index, part.count, suffix);
}

static bool has_text(const json_t *object, const char *key, const char *text) {
  return member_text(object, key) && !strcmp(member_text(object, key), text);
}

static bool add_rows(struct report_merger *merger, const json_t *images) {
  for (size_t i = 0; i < json_array_size(images); i++) {
    json_t *image = json_array_get(images, i);
    const char *path = member_text(image, "path");
    const char *hex = member_text(image, "path_hex");
    if (!path)
      return false;
    if (!hex)
      hex = bytes_to_hex(merger->arena, text_bytes(path));
    merger->any_failed |= has_text(image, "status", status_name(STATUS_FAILED));
    vector_push(merger->arena, &merger->rows, (struct report_row){hex, json_incref(image)});
  }
  return json_is_array(images);
}

static void add_warnings(json_t *all, const json_t *more) {
  for (size_t i = 0; i < json_array_size(more); i++) {
    size_t same = 0;
    while (same < json_array_size(all) &&
           !json_equal(json_array_get(all, same), json_array_get(more, i)))
      same++;
    if (same == json_array_size(all))
      json_array_append(all, json_array_get(more, i));
  }
}

// Times and retries add up. The run started with its first part.
static void add_totals(json_t *head, const json_t *part) {
  json_t *timings = json_object_get(head, "timings");
  const char *step = NULL;
  json_t *seconds = NULL;
  json_object_foreach (json_object_get(part, "timings"), step, seconds) {
    double so_far = json_number_value(json_object_get(timings, step));
    if (strcmp(step, STARTED_KEY) != 0)
      json_object_set_new(timings, step, json_real(so_far + json_number_value(seconds)));
    else if (so_far <= 0 || json_number_value(seconds) < so_far)
      json_object_set(timings, step, seconds);
  }
  uint64_t retries =
      (uint64_t)member_number(head, "retries") + (uint64_t)member_number(part, "retries");
  json_object_set_new(head, "retries", json_integer((json_int_t)retries));
  add_warnings(json_object_get(head, "warnings"), json_object_get(part, "warnings"));
}

static bool has_command_of(const json_t *list, size_t index, const json_t *measurement) {
  return json_equal(json_object_get(json_array_get(list, index), "command"),
                    json_object_get(measurement, "command"));
}

// Each part has raced only its own outputs, and no figure for them all follows from that. So a
// command keeps one from each part whose outputs it ran.
static void add_measurement(json_t *all, json_t *measurement) {
  size_t end = json_array_size(all);
  while (end && !has_command_of(all, end - 1, measurement))
    end--;
  if (!end)
    json_array_append(all, measurement);
  else if (!member_number(json_array_get(all, end - 1), "outputs"))
    json_array_set(all, end - 1, measurement);
  else if (member_number(measurement, "outputs"))
    json_array_insert(all, end, measurement);
}

static void add_measurements(json_t *head, const json_t *part) {
  const json_t *more = json_object_get(part, "measurements");
  for (size_t i = 0; i < json_array_size(more); i++)
    add_measurement(json_object_get(head, "measurements"), json_array_get(more, i));
}

static void label_measurements(json_t *part) {
  const json_t *which = json_object_get(part, "part");
  const json_t *measurements = json_object_get(part, "measurements");
  for (size_t i = 0; i < json_array_size(measurements); i++)
    if (member_number(which, "count") > 1 &&
        member_number(json_array_get(measurements, i), "outputs"))
      json_object_set(json_array_get(measurements, i), "part", json_object_get(which, "index"));
}

static bool add_part(struct report_merger *merger, json_t *part, struct error *error) {
  static const char *const shared_keys[] = {"bfarm", "mode", "seed", "options"};
  if (member_number(part, "version") != REPORT_VERSION ||
      !add_rows(merger, json_object_get(part, "images")))
    return fail(error, "this is not a report that this bfarm can read");
  label_measurements(part);
  recorded_join(&merger->recorded, json_object_get(part, RECORDED_KEY), merger->arena);
  if (!merger->head) {
    merger->head = json_incref(part);
    json_object_del(part, "images");
    json_object_del(part, "summary");
    json_object_del(part, "packages");
    json_object_del(part, "part");
    json_object_del(part, "stopped");
    json_object_del(part, RECORDED_KEY);
    return true;
  }
  for (size_t i = 0; i < COUNT_OF(shared_keys); i++)
    if (!json_equal(json_object_get(part, shared_keys[i]),
                    json_object_get(merger->head, shared_keys[i])))
      return fail(error, "its \"%s\" differs from the first part's; run both again",
                  shared_keys[i]);
  add_totals(merger->head, part);
  add_measurements(merger->head, part);
  return true;
}

json_t *merger_add(struct report_merger *merger, const char *path, struct digest *digest,
                   struct error *error) {
  struct arena scratch = {0};
  struct bytes text;
  json_t *report = NULL;
  if (file_read(&scratch, path, REPORT_SIZE_LIMIT, &text, error)) {
    *digest = digest_of(text);
    report = json_parse_document(text, path, error);
  } else {
    error_prefix(error, "a part has not finished: %s", path);
  }
  arena_release(&scratch);
  json_t *part = json_object_get(report, "part");
  part = part ? json_incref(part) : json_object();
  bool added = report && (add_part(merger, report, error) || fail_within(error, "%s", path));
  json_decref(report);
  if (added)
    return part;
  json_decref(part);
  return NULL;
}

void merger_fail_images(struct report_merger *merger, const char *old, const char *reason) {
  vector_each (row, &merger->rows) {
    if (!has_text(row->image, "reason", old))
      continue;
    json_object_set_new(row->image, "status", json_string(status_name(STATUS_FAILED)));
    json_object_set_new(row->image, "reason", json_string(reason));
    json_object_set_new(row->image, "reason_code",
                        json_string(reason_infos[REASON_RUN_STOPPED].name));
    merger->any_failed = true;
  }
}

void merger_add_warnings(struct report_merger *merger, const text_vector *warnings) {
  json_t *list = json_from_texts(warnings);
  add_warnings(json_object_get(merger->head, "warnings"), list);
  json_decref(list);
}

void merger_end_head(struct report_merger *merger, const char *stopped) {
  json_object_set_new(merger->head, "stopped", json_from_text(stopped));
  json_object_set_new(merger->head, RECORDED_KEY, recorded_to_json(&merger->recorded));
}

void merger_add_images(struct report_merger *merger, struct report *report) {
  vector_sort_by_text(&merger->rows);
  vector_each (row, &merger->rows)
    report_add(report, row->image);
}

void merger_free(struct report_merger *merger) {
  vector_each (row, &merger->rows)
    json_decref(row->image);
  json_decref(merger->head);
}
