#include "coordinator/report/changes.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "coordinator/report/report.h"

// Estimates that moved by less have not changed.
#define NOTABLE_SHIFT 0.02

// Small files grow by whole pages, and samples touch a few more pages on one night than on another.
enum {
  SIZE_GROWTH_DIVISOR = 10,
  LEAST_SIZE_GROWTH = 16 << 10,
  PAGE_GROWTH_DIVISOR = 4,
  LEAST_PAGE_GROWTH = 4,
};

const struct file_change_info file_change_infos[FILE_CHANGE_KINDS] = {
#define X(constant, name, tone, title) {name, tone, title},
    CHANGE_KINDS(X)
#undef X
};

static const struct report_entry no_entry;

static bool differ(const char *a, const char *b) {
  return a && b ? strcmp(a, b) != 0 : a != b;
}

static double growth(uint64_t before, uint64_t after) {
  return before ? (double)after / (double)before - 1 : 0;
}

// Without an output then, the input is what was in use.
static uint64_t size_then(const struct report_entry *now, const struct report_entry *then) {
  return then->size_after ? then->size_after : now->size_before;
}

// A first copy is expected to take room, so then only a doubling is news.
static bool grew_in_size(const struct report_entry *now, const struct report_entry *then) {
  uint64_t before = size_then(now, then);
  uint64_t added = now->size_after - min_u64(now->size_after, before);
  bool is_first = !then->size_after || now->has_copies != then->has_copies;
  return before && (added >= before || (!is_first && added >= max_u64(before / SIZE_GROWTH_DIVISOR,
                                                                      LEAST_SIZE_GROWTH)));
}

static bool has_more_pages(const struct report_entry *now, const struct report_entry *then) {
  uint64_t before = then->pages_after;
  return before && now->has_copies && then->has_copies &&
         now->counts_old_pages == then->counts_old_pages &&
         now->pages_after >= before + max_u64(before / PAGE_GROWTH_DIVISOR, LEAST_PAGE_GROWTH);
}

// More samples find more pages in the original too, which is no fault of the output.
static bool grew_in_pages(const struct report_entry *now, const struct report_entry *then) {
  return has_more_pages(now, then) &&
         growth(now->pages_before, now->pages_after) >=
             growth(then->pages_before, then->pages_after) + NOTABLE_SHIFT;
}

// Both are positive if it got worse. A few samples give other estimates every night.
static double shift_in_branches(const struct report_entry *now, const struct report_entry *then) {
  return !now->has_few_samples && !then->has_few_samples && now->branches_before &&
                 then->branches_before
             ? growth(now->branches_before, now->branches_after) -
                   growth(then->branches_before, then->branches_after)
             : 0;
}

static double shift_in_old_code(const struct report_entry *now, const struct report_entry *then) {
  return !now->has_few_samples && !then->has_few_samples && now->has_copies && then->has_copies &&
                 now->weight && then->weight
             ? then->moved - now->moved
             : 0;
}

static bool was_not_seen(const struct report_entry *entry) {
  return entry->heat <= 0 && (entry->code == REASON_NO_PROFILE ||
                              entry->code == REASON_NOT_TRAINED || entry->code == REASON_UNCHANGED);
}

static bool is_optimized(const struct report_entry *entry) {
  return entry->has_copies || (entry->is_package && entry->status == STATUS_REWRITTEN);
}

// A release may word a reason anew, so codes are compared where they tell enough.
static bool has_other_reason(const struct report_entry *now, const struct report_entry *then) {
  if (now->status != then->status)
    return true;
  if (now->status == STATUS_FAILED || now->status == STATUS_REFUSED)
    return differ(now->reason, then->reason);
  return now->has_code && then->has_code
             ? now->code != then->code
             : now->has_code == then->has_code && differ(now->reason, then->reason);
}

// FILE_CHANGE_KINDS if nothing has changed.
static enum file_change_kind kind_of_change(const struct report_entry *now,
                                            const struct report_entry *then) {
  if (now && now->status == STATUS_FAILED) {
    if (!then || then->status != STATUS_FAILED)
      return SINCE_FAILED;
    if (has_other_reason(now, then))
      return SINCE_CAUSE;
  }
  if (!now)
    return SINCE_GONE;
  if (!then)
    return grew_in_size(now, &no_entry) ? SINCE_GREW : SINCE_NEW;
  if (is_optimized(then) && !is_optimized(now))
    return was_not_seen(now) ? SINCE_IDLE : SINCE_LOST;
  if (grew_in_size(now, then) || grew_in_pages(now, then))
    return SINCE_GREW;
  if (is_optimized(now) && !is_optimized(then))
    return SINCE_GAINED;
  if (then->status == STATUS_FAILED && now->status != STATUS_FAILED)
    return SINCE_MENDED;
  if (shift_in_branches(now, then) >= NOTABLE_SHIFT ||
      shift_in_old_code(now, then) >= NOTABLE_SHIFT)
    return SINCE_WORSE;
  if (shift_in_branches(now, then) <= -NOTABLE_SHIFT ||
      shift_in_old_code(now, then) <= -NOTABLE_SHIFT)
    return SINCE_BETTER;
  if (has_other_reason(now, then))
    return was_not_seen(now) && then->heat > 0 ? SINCE_IDLE : SINCE_REASON;
  if (differ(now->build_id, then->build_id))
    return SINCE_REBUILT;
  return differ(now->output_build_id, then->output_build_id) ? SINCE_OUTPUT : FILE_CHANGE_KINDS;
}

static const char *describe_state(const struct report_entry *entry, struct arena *arena) {
  if (entry->status != STATUS_REWRITTEN)
    return entry->reason ? arena_format(arena, "%s (%s)", status_name(entry->status), entry->reason)
                         : status_name(entry->status);
  return entry->has_copies || entry->is_package ? "rewritten" : "rewritten for start-up only";
}

static const char *describe_figures(const struct report_entry *now, const struct report_entry *then,
                                    struct arena *arena) {
  text_vector parts = {0};
  if (grew_in_size(now, then))
    vector_push(arena, &parts,
                arena_format(arena, "size %+.0f%%, to %" PRIu64 " KiB",
                             100 * growth(size_then(now, then), now->size_after),
                             now->size_after >> 10));
  if (has_more_pages(now, then))
    vector_push(arena, &parts,
                arena_format(arena, "hot pages from %" PRIu64 " to %" PRIu64, then->pages_after,
                             now->pages_after));
  if (fabs(shift_in_branches(now, then)) >= NOTABLE_SHIFT)
    vector_push(arena, &parts,
                arena_format(arena, "taken branches from %+.0f%% to %+.0f%%",
                             100 * growth(then->branches_before, then->branches_after),
                             100 * growth(now->branches_before, now->branches_after)));
  if (fabs(shift_in_old_code(now, then)) >= NOTABLE_SHIFT)
    vector_push(arena, &parts,
                arena_format(arena, "heat in old code from %s to %s",
                             percent_text(1 - then->moved, arena),
                             percent_text(1 - now->moved, arena)));
  return texts_join(arena, &parts, parts.count, "; ");
}

static const char *describe_change(const struct file_change *change, struct arena *arena) {
  const struct report_entry *now = change->now;
  const struct report_entry *then = change->then;
  if (!now)
    return arena_format(arena, "was %s", describe_state(then, arena));
  if (!then && change->kind == SINCE_GREW)
    return arena_format(arena, "%s; new in the batch", describe_figures(now, &no_entry, arena));
  if (!then)
    return arena_format(arena, "now %s", describe_state(now, arena));
  if (change->kind == SINCE_IDLE)
    return then->has_copies ? "no profile saw it run this time, so none of its code was moved"
                            : "no profile saw it run this time";
  const char *figures = describe_figures(now, then, arena);
  const char *state = describe_state(now, arena);
  const char *before = describe_state(then, arena);
  if (!strcmp(state, before))
    return figures;
  return arena_format(arena, "%s%snow %s; was %s", figures, *figures ? "; " : "", state, before);
}

static void add_change(file_change_vector *changes, const struct report_entry *now,
                       const struct report_entry *then, struct arena *arena) {
  struct file_change change = {kind_of_change(now, then), .now = now, .then = then};
  assert(now || then);
  if (change.kind == FILE_CHANGE_KINDS)
    return;
  if (then) {
    change.path = then->path;
    change.heat = then->heat;
  }
  if (now) {
    change.path = now->path;
    change.heat = now->heat > change.heat ? now->heat : change.heat;
  }
  change.note = describe_change(&change, arena);
  vector_push(arena, changes, change);
}

// Among equals, the bad news comes first.
static int compare_changes(const void *left, const void *right) {
  const struct file_change *a = left;
  const struct file_change *b = right;
  int order = (a->heat < b->heat) - (a->heat > b->heat);
  if (!order)
    order = (int)file_change_infos[b->kind].tone - (int)file_change_infos[a->kind].tone;
  if (!order)
    order = (int)a->kind - (int)b->kind;
  return order ? order : strcmp(a->path, b->path);
}

struct keyed_entry {
  const char *key;
  const struct report_entry *entry;
  bool is_matched;
};

// No path starts with a slash.
static const char *key_of(const struct report_entry *entry, struct arena *arena) {
  return entry->path_hex ? arena_format(arena, "/%s", entry->path_hex) : entry->path;
}

file_change_vector find_changes(const struct briefing *now, const struct briefing *then,
                                struct arena *arena) {
  VECTOR(struct keyed_entry) earlier = {0};
  vector_each (entry, &then->entries)
    vector_push(arena, &earlier, {key_of(entry, arena), entry, false});
  vector_sort_by_text(&earlier);
  file_change_vector changes = {0};
  vector_each (entry, &now->entries) {
    struct keyed_entry *match = vector_find_text(&earlier, key_of(entry, arena));
    if (match)
      match->is_matched = true;
    add_change(&changes, entry, match ? match->entry : NULL, arena);
  }
  vector_each (old, &earlier)
    if (!old->is_matched)
      add_change(&changes, NULL, old->entry, arena);
  if (changes.count)
    qsort(changes.items, changes.count, sizeof *changes.items, compare_changes);
  return changes;
}
