#include "coordinator/report/shares.h"

#include <math.h>
#include <stdlib.h>

#include "coordinator/report/recorded.h"

struct divider {
  struct arena *arena;
  struct recorded recorded;
  double total;
  name_index by_recording;
  name_index by_build_id;
  name_index by_path;
  name_index by_tail; // Files that could not be opened, by each end of their paths.
};

// The page gets six digits of a share. Its percent() rounds them in the same steps, so that the two
// never differ by a tenth.
const char *percent_text(double share, struct arena *arena) {
  const double least = 0.001;
  share = strtod(arena_format(arena, "%.6g", share), NULL);
  if (share <= 0 || share >= 1)
    return arena_format(arena, "%.0f%%", share <= 0 ? 0 : 100 * share);
  if (share < least || share > 1 - least)
    return share < least ? "<0.1%" : ">99.9%";
  return arena_format(arena, "%.1f%%", floor(1000 * share + 0.5) / 10);
}

const char *growth_text(uint64_t before, uint64_t after, struct arena *arena) {
  double percent = round(100 * ((double)after / (double)before - 1));
  return arena_format(arena, "%s%.0f%%", percent < 0 ? "-" : "+", fabs(percent));
}

static void index_entries(struct divider *divider, report_entry_vector *entries) {
  vector_each (entry, entries) {
    vector_each (id, &entry->recordings)
      vector_push(divider->arena, &divider->by_recording, {*id, entry});
    if (entry->build_id)
      vector_push(divider->arena, &divider->by_build_id, {entry->build_id, entry});
    if (entry->is_package)
      continue;
    vector_push(divider->arena, &divider->by_path, {entry->installed, entry});
    if (entry->status == STATUS_FAILED && !entry->build_id)
      for (const char *tail = strchr(entry->installed, '/'); tail; tail = strchr(tail + 1, '/'))
        vector_push(divider->arena, &divider->by_tail, {tail, entry});
  }
  vector_sort_by_text(&divider->by_tail);
  vector_sort_by_text(&divider->by_recording);
  vector_sort_by_text(&divider->by_build_id);
  vector_sort_by_text(&divider->by_path);
}

static name_index entries_named(const name_index *index, const char *name) {
  struct named_entry *first = vector_find_text(index, name);
  if (!first)
    return (name_index){0};
  struct named_entry *end = first;
  while (first > index->items && !strcmp(first[-1].name, name))
    first--;
  while (end < index->items + index->count && !strcmp(end->name, name))
    end++;
  return (name_index){.items = first, .count = (size_t)(end - first)};
}

// A file that failed, or is excluded, took no profile. Its time is at stake all the same.
static name_index entries_that_ran_as(const struct divider *divider,
                                      const struct recorded_build *build) {
  name_index found = entries_named(&divider->by_build_id, build->id);
  for (const char *tail = build->path; tail && !found.count; tail = strchr(tail, '/')) {
    tail += strspn(tail, "/");
    found = entries_named(&divider->by_path, tail);
  }
  return found.count || !build->path ? found : entries_named(&divider->by_tail, build->path);
}

// Files that are the same build share its time, so that it counts once.
static void give_time(const struct divider *divider, const struct recorded_build *build,
                      struct time_shares *shares) {
  double heat = (double)build->weight / divider->total;
  name_index users = entries_named(&divider->by_recording, build->id);
  name_index owners = users.count ? users : entries_that_ran_as(divider, build);
  vector_each (owner, &owners) {
    struct report_entry *entry = owner->entry;
    entry->heat += heat / (double)owners.count;
    entry->build_heat += heat;
    // Copies without any recording were made from the counts that a repository keeps.
    if (users.count || !entry->recordings.count)
      entry->optimized += entry->moved * heat / (double)owners.count;
  }
  if (owners.count)
    return;
  shares->of[TIME_OUTSIDE] += heat;
  if (build->path)
    vector_push(divider->arena, &shares->outsiders, {build->path, heat});
}

// Several builds may have run at one path.
static void join_outsiders(struct time_shares *shares) {
  vector_sort_by_text(&shares->outsiders);
  size_t kept = 0;
  vector_each (outsider, &shares->outsiders) {
    if (kept && !strcmp(shares->outsiders.items[kept - 1].path, outsider->path))
      shares->outsiders.items[kept - 1].heat += outsider->heat;
    else
      shares->outsiders.items[kept++] = *outsider;
  }
  shares->outsiders.count = kept;
}

static void divide_recorded(struct divider *divider, report_entry_vector *entries,
                            struct time_shares *shares) {
  const struct recorded *recorded = &divider->recorded;
  shares->whole = !recorded->has_counts   ? "the CPU time that the profiles sampled"
                  : recorded->has_samples ? "the work that the profiles sampled or counted"
                                          : "the work that instrumented files counted";
  shares->has_samples = recorded->has_samples;
  shares->of[TIME_IN_NO_FILE] = (double)recorded->in_no_file / divider->total;
  index_entries(divider, entries);
  vector_each (build, &recorded->builds)
    give_time(divider, build, shares);
  join_outsiders(shares);
}

// For a report that says nothing of the time outside its images.
static void divide_own_weights(report_entry_vector *entries, struct time_shares *shares) {
  double total = 0;
  vector_each (entry, entries)
    total += (double)entry->weight;
  if (total <= 0)
    return;
  shares->whole = "the time that was recorded in the batch's own files";
  vector_each (entry, entries) {
    entry->heat = entry->build_heat = (double)entry->weight / total;
    entry->optimized = entry->moved * entry->heat;
  }
}

struct time_shares divide_time(report_entry_vector *entries, const json_t *head,
                               struct arena *arena) {
  struct divider divider = {.arena = arena};
  struct time_shares shares = {0};
  recorded_join(&divider.recorded, json_object_get(head, RECORDED_KEY), arena);
  divider.total = (double)divider.recorded.in_no_file;
  vector_each (build, &divider.recorded.builds)
    divider.total += (double)build->weight;
  if (divider.total > 0)
    divide_recorded(&divider, entries, &shares);
  else
    divide_own_weights(entries, &shares);
  vector_each (entry, entries) {
    shares.of[TIME_OPTIMIZED] += entry->optimized;
    shares.of[entry->has_copies ? TIME_IN_OLD_CODE : TIME_WITHOUT_COPIES] +=
        entry->heat - entry->optimized;
  }
  return shares;
}
