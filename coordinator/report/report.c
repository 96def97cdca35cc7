#include "coordinator/report/report.h"

#include <string.h>

#include "common/base/version.h"
#include "coordinator/manifest/manifest.h"
#include "coordinator/report/archives.h"
#include "coordinator/store/site.h"
#include "coordinator/text/json.h"

#define DUMP_FLAGS JSON_REAL_PRECISION(6)
#define REPORT_END "\n  ]\n}\n"

const struct mark report_mark = {"a report",
                                 "{\n  \"version\": 1,\n  \"bfarm\": ", .end = REPORT_END};

const char *status_name(enum image_status status) {
  static const char *const names[STATUS_COUNT] = {
      [STATUS_REWRITTEN] = "rewritten",
      [STATUS_UNCHANGED] = "unchanged",
      [STATUS_REFUSED] = "refused",
      [STATUS_FAILED] = "failed",
  };
  return names[status];
}

static json_t *heat_to_json(const struct heat_map *heat) {
  json_t *buckets = json_array();
  for (size_t i = 0; i < HEAT_BUCKETS; i++)
    json_array_append_new(buckets, json_count(heat->buckets[i]));
  return json_pack("{s:o, s:o, s:o}", "start", json_address(heat->start), "end",
                   json_address(heat->end), "buckets", buckets);
}

#define ADD_COUNT(object, record, member)                                                          \
  json_object_set_new((object), #member, json_count((record)->member))

static json_t *figures_to_json(const struct image_figures *figures) {
  json_t *object = json_object();
  ADD_COUNT(object, figures, size_before);
  ADD_COUNT(object, figures, size_after);
  ADD_COUNT(object, figures, code_bytes);
  ADD_COUNT(object, figures, rewritten_bytes);
  ADD_COUNT(object, figures, hot_bytes);
  ADD_COUNT(object, figures, cold_bytes);
  if (!figures->profile_weight)
    return object;
  ADD_COUNT(object, figures, profile_weight);
  ADD_COUNT(object, figures, rewritten_weight);
  ADD_COUNT(object, figures, profiled_functions);
  ADD_COUNT(object, figures, hot_pages_before);
  ADD_COUNT(object, figures, hot_pages_after);
  ADD_COUNT(object, figures, hot_pages_stayed);
  ADD_COUNT(object, &figures->flow, entries);
  ADD_COUNT(object, &figures->flow, instructions);
  ADD_COUNT(object, &figures->flow, taken_branches_before);
  ADD_COUNT(object, &figures->flow, taken_branches_after);
  ADD_COUNT(object, &figures->flow, indirect_jumps);
  ADD_COUNT(object, &figures->flow, cloned_jumps);
  ADD_COUNT(object, &figures->flow, inlined_calls);
  ADD_COUNT(object, &figures->flow, executed_bytes);
  json_object_set_new(object, "heat_before", heat_to_json(&figures->heat_before));
  json_object_set_new(object, "heat_after", heat_to_json(&figures->heat_after));
  json_object_set_new(object, "heat_stayed", heat_to_json(&figures->heat_stayed));
  return object;
}

static json_t *tables_to_json(const struct table_figures *tables) {
  json_t *object = json_object();
  ADD_COUNT(object, tables, packed_relocations);
  ADD_COUNT(object, tables, merged_lookups);
  ADD_COUNT(object, tables, filter_bytes_before);
  ADD_COUNT(object, tables, filter_bytes_after);
  return object;
}

static json_t *skips_to_json(const struct image_result *result, const char *const *names) {
  json_t *list = json_array();
  for (size_t i = 0; i < result->skipped.count; i++) {
    const struct skipped_function *skip = &result->skipped.items[i];
    json_array_append_new(
        list, json_pack("{s:o, s:o*, s:s, s:o}", "address", json_address(skip->address), "name",
                        json_from_text(names[i]), "reason", skip_infos[skip->reason].name, "weight",
                        json_count(skip->weight)));
  }
  return list;
}

static void add_result(json_t *image, const struct outcome *outcome, struct arena *arena) {
  static const struct image_result none;
  const struct image_result *result = outcome->result ? outcome->result : &none;
  bool rewritten = outcome->status == STATUS_REWRITTEN;
  json_object_set_new(image, "functions",
                      json_pack("{s:o, s:o, s:o}", "total", json_count(result->function_count),
                                "rewritten", json_count(rewritten ? result->rewritten.count : 0),
                                "skipped", json_count(result->skipped.count)));
  json_object_set_new(image, "skips", skips_to_json(result, outcome->skip_names));
  if (!rewritten || !outcome->result)
    return;
  if (result->build_id.size)
    json_object_set_new(image, "output_build_id",
                        json_string(bytes_to_hex(arena, result->build_id)));
  if (result->wrote_debug_output)
    json_object_set_new(image, "debug_file", json_string(debug_path_for(arena, result->build_id)));
  json_object_set_new(image, "figures", figures_to_json(&result->figures));
  if (result->figures.tables.gain)
    json_object_set_new(image, "tables", tables_to_json(&result->figures.tables));
  if (result->figures.has_index)
    json_object_set_new(image, "symbol_index", json_true());
}

static json_t *profile_to_json(const struct profile_summary *profile) {
  return json_pack("{s:s, s:o, s:o, s:b, s:b, s:f, s:o, s:o*}", "kind", profile->kind, "samples",
                   json_count(profile->samples), "branches", json_count(profile->branches), "stale",
                   profile->stale, "translated", profile->translated, "matched", profile->matched,
                   "weight", json_count(profile->weight), "recordings",
                   profile->recordings.count ? json_from_texts(&profile->recordings) : NULL);
}

static void add_warnings(json_t *image, const struct outcome *outcome) {
  if (!outcome->warnings.count)
    return;
  json_t *codes = json_array();
  for (size_t i = 0; i < outcome->warnings.count; i++)
    json_array_append_new(codes, json_string(reason_infos[warning_code(outcome, i)].name));
  json_object_set_new(image, "warnings", json_from_texts(&outcome->warnings));
  json_object_set_new(image, "warning_codes", codes);
}

static void add_checks(json_t *image, const struct outcome *outcome) {
  if (outcome->checked != CHECK_NONE && outcome->status == STATUS_REWRITTEN)
    json_object_set_new(image, "checked", json_boolean(outcome->checked == CHECK_PASSED));
  if (outcome->slowdown.command)
    json_object_set_new(image, "held_back", slowdown_to_json(&outcome->slowdown));
  if (!outcome->blamed.count)
    return;
  json_t *list = json_array();
  vector_each (blame, &outcome->blamed)
    json_array_append_new(
        list, json_pack("{s:o, s:o*, s:s, s:s}", "address", json_address(blame->address), "name",
                        json_from_text(blame->name), "command", blame->command, "log", blame->log));
  json_object_set_new(image, "blamed", list);
}

static void add_package(json_t *image, const struct package_outcome *package) {
  if (!package->is_package)
    return;
  json_object_set_new(image, "is_package", json_true());
  json_object_set_new(image, "output", json_from_text(package->output));
  json_object_set_new(image, "output_version", json_from_text(package->version));
  if (package->is_stock)
    json_object_set_new(image, "original_files", json_true());
  if (package->has_gain)
    json_object_set_new(image, "gain", json_count(package->gain));
  if (package->is_below_least_gain)
    json_object_set_new(image, "below_least_gain", json_true());
}

json_t *outcome_to_json(const struct outcome *outcome) {
  struct arena arena = {0};
  json_t *path = json_from_text(outcome->path);
  json_t *image = json_pack("{s:o, s:s}", "path", path, "status", status_name(outcome->status));
  if (strcmp(json_string_value(path), outcome->path) != 0)
    json_object_set_new(image, "path_hex",
                        json_string(bytes_to_hex(&arena, text_bytes(outcome->path))));
  if (outcome->status != STATUS_REWRITTEN)
    json_object_set_new(image, "reason", json_from_text(outcome->reason));
  json_object_set_new(image, "reason_code", json_from_text(reason_infos[outcome->code].name));
  json_object_set_new(image, "cached", json_boolean(outcome->cached));
  add_warnings(image, outcome);
  add_checks(image, outcome);
  json_object_set_new(image, "package", json_from_text(outcome->package));
  add_package(image, &outcome->as_package);
  json_object_set_new(image, "build_id", json_from_text(outcome->build_id));
  if (outcome->profile.kind)
    json_object_set_new(image, "profile", profile_to_json(&outcome->profile));
  add_result(image, outcome, &arena);
  arena_release(&arena);
  return image;
}

json_t *run_record_to_json(const struct run_record *record, const struct manifest *manifest) {
  json_t *switches = json_object();
  for (enum option_switch which = 0; which < SWITCH_COUNT; which++)
    json_object_set_new(switches, switch_infos[which].key,
                        json_boolean(has_switch(manifest->switches, which)));
  json_t *timings = json_pack("{s:I}", STARTED_KEY, (json_int_t)record->started);
  vector_each (timing, &record->timings)
    json_object_set_new(timings, timing->step, json_real(timing->seconds));
  json_t *measurements =
      manifest->measure.count ? measurements_to_json(&record->measurements) : NULL;
  return json_pack("{s:i, s:s, s:o*, s:s, s:o, s:o, s:o, s:o, s:o, s:o*, s:o*, s:o*}", "version",
                   REPORT_VERSION, "bfarm", BFARM_VERSION, "measurements", measurements, "mode",
                   mode_infos[manifest->mode].name, "seed", json_count(manifest->seed), "options",
                   switches, "warnings", json_from_texts(&record->warnings), "timings", timings,
                   "retries", json_count(record->retries), ARCHIVES_KEY,
                   archives_to_json(&record->archives), "stopped", json_from_text(record->stopped),
                   RECORDED_KEY, recorded_to_json(&record->recorded));
}

static void list_path(struct report *report, text_vector *list, const json_t *image) {
  vector_push(report->images.arena, list,
              arena_format(report->images.arena, "%s", member_text(image, "path")));
}

void report_count(struct report *report, const json_t *image) {
  const char *name = member_text(image, "status");
  bool is_package = member_is_true(image, "is_package");
  for (enum image_status status = 0; name && status <= STATUS_FAILED; status++) {
    report->counts[status] += !strcmp(name, status_name(status));
    report->package_counts[status] += is_package && !strcmp(name, status_name(status));
  }
  report->cached += member_is_true(image, "cached");
  report->cached_packages += is_package && member_is_true(image, "cached");
  if (member_is_true(image, "below_least_gain"))
    list_path(report, &report->small_gains, image);
  if (json_is_false(json_object_get(image, "checked")))
    list_path(report, &report->unchecked, image);
  if (json_object_get(image, "held_back"))
    list_path(report, &report->held_back, image);
}

void report_add(struct report *report, const json_t *image) {
  report_count(report, image);
  vector_push(report->images.arena, &report->entries, entry_from_json(image, report->images.arena));
  buffer_print(&report->images, report->images.size ? ",\n    " : "\n    ");
  buffer_json(&report->images, image, DUMP_FLAGS);
}

static json_t *counts_to_json(const uint64_t counts[STATUS_COUNT]) {
  json_t *object = json_object();
  for (enum image_status status = 0; status <= STATUS_FAILED; status++)
    json_object_set_new(object, status_name(status), json_count(counts[status]));
  return object;
}

uint64_t sum_of_counts(const uint64_t counts[STATUS_COUNT]) {
  uint64_t sum = 0;
  for (enum image_status status = 0; status <= STATUS_FAILED; status++)
    sum += counts[status];
  return sum;
}

struct bytes report_finish(const struct report *report, json_t *head) {
  json_object_set_new(head, "summary", counts_to_json(report->counts));
  if (sum_of_counts(report->package_counts))
    json_object_set_new(head, "packages", counts_to_json(report->package_counts));
  struct buffer text = {.arena = report->images.arena};
  buffer_json(&text, head, DUMP_FLAGS | JSON_INDENT(2));
  text.size -= strlen("\n}");
  buffer_print(&text, ",\n  \"images\": [");
  buffer_append(&text, report->images.data, report->images.size);
  buffer_print(&text, REPORT_END);
  return buffer_bytes(&text);
}
