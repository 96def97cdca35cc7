#include "coordinator/report/summary.h"

#include <inttypes.h>

#include "common/base/texts.h"
#include "coordinator/report/archives.h"
#include "coordinator/report/shares.h"
#include "coordinator/text/json.h"

enum {
  MOST_NAMED_IMAGES = 5,
};

static const char *describe_change(const char *what, uint64_t before, uint64_t after,
                                   struct arena *arena) {
  return before ? arena_format(arena, ", %s %s", what, growth_text(before, after, arena)) : "";
}

static const char *describe_count(uint64_t count, const char *what, struct arena *arena) {
  return count ? arena_format(arena, ", %" PRIu64 " %s", count, what) : "";
}

static const char *describe_tables(const struct table_figures *tables, struct arena *arena) {
  return arena_format(arena, "%s%s%s",
                      describe_count(tables->packed_relocations, "relocations packed", arena),
                      describe_count(tables->merged_lookups, "look-ups merged", arena),
                      tables->filter_bytes_after ? ", wider filter" : "");
}

const char *describe_rewriting(const struct image_result *result, struct arena *arena) {
  const struct image_figures *figures = &result->figures;
  return arena_format(
      arena, "%zu of %" PRIu64 " functions%s%s%s%s%s%s", result->rewritten.count,
      result->function_count,
      result->skipped.count ? arena_format(arena, " (%zu skipped)", result->skipped.count) : "",
      describe_change("taken branches", figures->flow.taken_branches_before,
                      figures->flow.taken_branches_after, arena),
      result->rewritten.count
          ? describe_change("hot pages", figures->hot_pages_before, figures->hot_pages_after, arena)
          : "",
      describe_tables(&figures->tables, arena), figures->has_index ? ", index of symbols" : "",
      describe_change("size", figures->size_before, figures->size_after, arena));
}

const char *describe_outcome(const struct outcome *outcome, struct arena *arena) {
  const struct package_outcome *package = &outcome->as_package;
  const char *detail = package->output
                           ? arena_format(arena, "%s%s", package->output,
                                          package->is_stock ? ", with the original files" : "")
                           : outcome->reason;
  if (outcome->status == STATUS_REWRITTEN && outcome->result)
    detail = describe_rewriting(outcome->result, arena);
  return arena_format(arena, "%-9s %s: %s%s", status_name(outcome->status), outcome->path, detail,
                      outcome->cached ? " [cached]" : "");
}

static const char *describe_counts(const char *noun, const uint64_t counts[STATUS_COUNT],
                                   uint64_t cached, struct arena *arena) {
  uint64_t total = sum_of_counts(counts);
  const char *parts = "";
  for (enum image_status status = 0; status <= STATUS_FAILED; status++)
    if (counts[status] || status == STATUS_REWRITTEN)
      parts = arena_format(arena, "%s%s%" PRIu64 " %s", parts, *parts ? ", " : "", counts[status],
                           status_name(status));
  return arena_format(arena, "%" PRIu64 " %s%s: %s%s", total, noun, total == 1 ? "" : "s", parts,
                      cached ? arena_format(arena, "; %" PRIu64 " cached", cached) : "");
}

const char *describe_totals(const struct report *report, struct arena *arena) {
  uint64_t counts[STATUS_COUNT];
  for (enum image_status status = 0; status <= STATUS_FAILED; status++)
    counts[status] = report->counts[status] - report->package_counts[status];
  const char *images =
      describe_counts("image", counts, report->cached - report->cached_packages, arena);
  if (!sum_of_counts(report->package_counts))
    return images;
  return arena_format(
      arena, "%s. %s",
      describe_counts("package", report->package_counts, report->cached_packages, arena), images);
}

static const char *describe_race(const struct race_result *result, struct arena *arena) {
  return arena_format(arena, "%.3f of the originals' CPU time (%.3f to %.3f)", result->ratio,
                      result->low, result->high);
}

const char *describe_slowdown(const struct slowdown *slowdown, struct arena *arena) {
  return arena_format(arena, "held back, as it makes a command slower: %s in: %.200s",
                      describe_race(&slowdown->result, arena), slowdown->command);
}

static const char *describe_measurement(const json_t *measurement, struct arena *arena) {
  struct race_result result = race_from_json(measurement);
  const char *command = "";
  const char *verdict = "";
  json_unpack((json_t *)measurement, "{s:s, s:s}", "command", &command, "verdict", &verdict);
  json_int_t part = member_number(measurement, "part");
  const char *container = member_text(measurement, "container");
  return arena_format(arena, "%s%s%s: %s in: %.200s%s", verdict,
                      container ? arena_format(arena, " in %s", container) : "",
                      part ? arena_format(arena, " with part %lld", part) : "",
                      result.rounds ? describe_race(&result, arena) : "no published output runs",
                      command, member_is_true(measurement, "cached") ? " [cached]" : "");
}

static const char *name_some(const text_vector *paths, struct arena *arena) {
  return arena_format(arena, "%s%s", texts_join(arena, paths, MOST_NAMED_IMAGES, ", "),
                      paths->count > MOST_NAMED_IMAGES ? ", ..." : "");
}

text_vector describe_measurements(const json_t *head, const struct report *report,
                                  struct arena *arena) {
  const json_t *measurements = json_object_get(head, "measurements");
  size_t held = report->held_back.count;
  text_vector lines = {0};
  for (size_t i = 0; i < json_array_size(measurements); i++)
    vector_push(arena, &lines, describe_measurement(json_array_get(measurements, i), arena));
  if (held)
    vector_push(arena, &lines,
                arena_format(arena, "held back %zu slower output%s: %s", held, held == 1 ? "" : "s",
                             name_some(&report->held_back, arena)));
  size_t small = report->small_gains.count;
  if (small)
    vector_push(arena, &lines,
                arena_format(arena, "%zu package%s fell below \"least_gain\": %s", small,
                             small == 1 ? "" : "s", name_some(&report->small_gains, arena)));
  const char *archives = describe_archives(json_object_get(head, ARCHIVES_KEY), arena);
  if (archives)
    vector_push(arena, &lines, arena_format(arena, "passed over %s", archives));
  return lines;
}

text_vector describe_gaps(const json_t *measurements, const struct report *report,
                          struct arena *arena) {
  size_t count = report->unchecked.count;
  text_vector warnings = {0};
  if (count)
    vector_push(arena, &warnings,
                arena_format(arena, "%zu unchecked image%s, which no check ran: %s", count,
                             count == 1 ? "" : "s", name_some(&report->unchecked, arena)));
  // Otherwise the command may be as it should.
  bool all_are_published = report->counts[STATUS_REWRITTEN] && !report->held_back.count &&
                           !report->counts[STATUS_FAILED];
  for (size_t i = 0; all_are_published && i < json_array_size(measurements); i++) {
    const json_t *measurement = json_array_get(measurements, i);
    if (!member_number(measurement, "outputs") && member_text(measurement, "command"))
      vector_push(arena, &warnings,
                  arena_format(arena,
                               "\"measure\": %.200s runs none of the outputs; it must run them by "
                               "their paths under \"root\", and start any server itself",
                               member_text(measurement, "command")));
  }
  return warnings;
}
