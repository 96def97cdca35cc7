#include "coordinator/report/summary.h"

#include <inttypes.h>

#include "common/base/texts.h"

enum {
  MOST_NAMED_IMAGES = 5,
};

static const char *describe_change(const char *what, uint64_t before, uint64_t after,
                                   struct arena *arena) {
  if (!before)
    return "";
  return arena_format(arena, ", %s %+.0f%%", what, 100 * ((double)after / (double)before - 1));
}

const char *describe_outcome(const struct outcome *outcome, struct arena *arena) {
  const char *detail = outcome->package_output ? outcome->package_output : outcome->reason;
  const struct image_result *result = outcome->result;
  if (outcome->status == STATUS_REWRITTEN && result) {
    const struct image_figures *figures = &result->figures;
    detail = arena_format(
        arena, "%zu of %" PRIu64 " functions%s%s%s%s", result->rewritten.count,
        result->function_count,
        result->skipped.count ? arena_format(arena, " (%zu skipped)", result->skipped.count) : "",
        describe_change("taken branches", figures->flow.taken_branches_before,
                        figures->flow.taken_branches_after, arena),
        describe_change("hot pages", figures->hot_pages_before, figures->hot_pages_after, arena),
        describe_change("size", figures->size_before, figures->size_after, arena));
  }
  return arena_format(arena, "%-9s %s: %s%s", status_name(outcome->status), outcome->path, detail,
                      outcome->cached ? " [cached]" : "");
}

const char *describe_totals(const struct report *report, struct arena *arena) {
  uint64_t total = 0;
  const char *parts = "";
  for (enum image_status status = 0; status <= STATUS_FAILED; status++) {
    total += report->counts[status];
    if (report->counts[status] || status == STATUS_REWRITTEN)
      parts = arena_format(arena, "%s%s%" PRIu64 " %s", parts, *parts ? ", " : "",
                           report->counts[status], status_name(status));
  }
  return arena_format(arena, "%" PRIu64 " image%s: %s%s", total, total == 1 ? "" : "s", parts,
                      report->cached ? arena_format(arena, "; %" PRIu64 " cached", report->cached)
                                     : "");
}

const char *describe_unchecked(const struct report *report, struct arena *arena) {
  size_t count = report->unchecked.count;
  const char *names = texts_join(arena, &report->unchecked, MOST_NAMED_IMAGES, ", ");
  return count
             ? arena_format(arena, "%zu unchecked image%s, which no check ran: %s%s", count,
                            count == 1 ? "" : "s", names, count > MOST_NAMED_IMAGES ? ", ..." : "")
             : NULL;
}
