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

static double heat_of(const struct report_entry *entry) {
  return entry ? entry->heat + entry->members_heat : 0;
}

static bool was_not_seen(const struct report_entry *entry) {
  return heat_of(entry) <= 0 &&
         (entry->code == REASON_NO_PROFILE || entry->code == REASON_NOT_TRAINED ||
          entry->code == REASON_UNCHANGED || entry->code == REASON_IDLE_PACKAGE);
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
    return was_not_seen(now) && (!then->is_package || heat_of(then) > 0) ? SINCE_IDLE : SINCE_LOST;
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
    return was_not_seen(now) && heat_of(then) > 0 ? SINCE_IDLE : SINCE_REASON;
  if (differ(now->build_id, then->build_id) || (now->is_package && differ(now->path, then->path)))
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
                arena_format(arena, "size %s, to %" PRIu64 " KiB",
                             growth_text(size_then(now, then), now->size_after, arena),
                             now->size_after >> 10));
  if (has_more_pages(now, then))
    vector_push(arena, &parts,
                arena_format(arena, "hot pages from %" PRIu64 " to %" PRIu64, then->pages_after,
                             now->pages_after));
  if (fabs(shift_in_branches(now, then)) >= NOTABLE_SHIFT)
    vector_push(arena, &parts,
                arena_format(arena, "taken branches from %s to %s",
                             growth_text(then->branches_before, then->branches_after, arena),
                             growth_text(now->branches_before, now->branches_after, arena)));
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
  assert(now || then);
  struct file_change change = {kind_of_change(now, then), now ? now->path : then->path, now, then,
                               .heat = heat_of(now) > heat_of(then) ? heat_of(now) : heat_of(then)};
  if (change.kind == FILE_CHANGE_KINDS)
    return;
  change.note = describe_change(&change, arena);
  if (now && then && differ(now->path, then->path))
    change.note =
        arena_format(arena, "%s%sreplaces %s", change.note, *change.note ? "; " : "", then->path);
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

// For each entry of a report, the same file in the other report, or NULL.
struct side {
  const report_entry_vector *entries;
  const struct report_entry **partners;
};

// NULL for an entry that has no such name.
typedef const char *naming(const struct report_entry *entry, struct arena *arena);

// No path starts with a slash.
static const char *name_by_path(const struct report_entry *entry, struct arena *arena) {
  return entry->path_hex ? arena_format(arena, "/%s", entry->path_hex) : entry->path;
}

// An upgrade renames a package's file, but not what that installs.
static const char *name_by_content(const struct report_entry *entry, struct arena *arena) {
  if (entry->first_member)
    return arena_format(arena, "/%s", entry->first_member->installed);
  return entry->package ? entry->installed : NULL;
}

// Equal names stay in the order of the report.
static int compare_names(const void *left, const void *right) {
  const struct named_entry *a = left;
  const struct named_entry *b = right;
  int order = strcmp(a->name, b->name);
  return order ? order : (a->entry > b->entry) - (a->entry < b->entry);
}

static const struct report_entry **partner_of(struct side side, const struct report_entry *entry) {
  return &side.partners[entry - side.entries->items];
}

static name_index list_unpaired(struct side side, naming *name_of, struct arena *arena) {
  name_index list = {0};
  vector_each (entry, side.entries) {
    const char *name = *partner_of(side, entry) ? NULL : name_of(entry, arena);
    if (name)
      vector_push(arena, &list, {name, entry});
  }
  if (list.count)
    qsort(list.items, list.count, sizeof *list.items, compare_names);
  return list;
}

static void pair_up(struct side now, struct side then, naming *name_of, struct arena *arena) {
  name_index later = list_unpaired(now, name_of, arena);
  name_index earlier = list_unpaired(then, name_of, arena);
  for (size_t i = 0, j = 0; i < later.count && j < earlier.count;) {
    int order = strcmp(later.items[i].name, earlier.items[j].name);
    if (!order) {
      *partner_of(now, later.items[i].entry) = earlier.items[j].entry;
      *partner_of(then, earlier.items[j].entry) = later.items[i].entry;
    }
    i += order <= 0;
    j += order >= 0;
  }
}

static struct side side_of(const struct briefing *briefing, struct arena *arena) {
  return (struct side){&briefing->entries, arena_new_array(arena, const struct report_entry *,
                                                           briefing->entries.count)};
}

// Their files have not left the batch.
static text_vector list_unopened_packages(const struct briefing *briefing, struct arena *arena) {
  text_vector paths = {0};
  vector_each (entry, &briefing->entries)
    if (is_unopened_package(entry))
      vector_push(arena, &paths, entry->path);
  texts_sort(&paths);
  return paths;
}

file_change_vector find_changes(const struct briefing *now, const struct briefing *then,
                                struct arena *arena) {
  struct side later = side_of(now, arena);
  struct side earlier = side_of(then, arena);
  pair_up(later, earlier, name_by_path, arena);
  pair_up(later, earlier, name_by_content, arena);
  text_vector unopened = list_unopened_packages(now, arena);
  file_change_vector changes = {0};
  vector_each (entry, &now->entries)
    add_change(&changes, entry, *partner_of(later, entry), arena);
  vector_each (old, &then->entries)
    if (!*partner_of(earlier, old) && !(old->package && texts_contain(&unopened, old->package)))
      add_change(&changes, NULL, old, arena);
  if (changes.count)
    qsort(changes.items, changes.count, sizeof *changes.items, compare_changes);
  return changes;
}
