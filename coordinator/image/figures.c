// The report's account of one image: what became of its functions, and where the heat lies.
#include "coordinator/image/image_work.h"

#include "common/model/address_map.h"

enum {
  PAGE_SHIFT = 12,
};

static struct counts counts_of(const struct image_work *work, const struct fragment *fragment) {
  return counts_of_region(work, &(struct region){fragment->address, fragment->size, SKIP_NONE});
}

static void add_flow(struct fragment_figures *total, const struct fragment_figures *part) {
  total->entries = add_saturating(total->entries, part->entries);
  total->instructions = add_saturating(total->instructions, part->instructions);
  total->taken_branches_before =
      add_saturating(total->taken_branches_before, part->taken_branches_before);
  total->taken_branches_after =
      add_saturating(total->taken_branches_after, part->taken_branches_after);
  total->indirect_jumps = add_saturating(total->indirect_jumps, part->indirect_jumps);
  total->cloned_jumps = add_saturating(total->cloned_jumps, part->cloned_jumps);
  total->inlined_calls = add_saturating(total->inlined_calls, part->inlined_calls);
  total->executed_bytes += part->executed_bytes;
}

void list_functions(const struct image_work *work, struct arena *arena,
                    struct image_result *result) {
  struct image_figures *figures = &result->figures;
  result->function_count = work->regions.count;
  if (uses_profile(&work->job->recipe) && work->job->counts)
    figures->profile_weight = counts_weight(work->job->counts);
  vector_each (region, &work->regions)
    figures->code_bytes += region->size;
  vector_each (fragment, &work->fragments) {
    struct counts counts = counts_of(work, fragment);
    uint64_t weight = counts_weight(&counts);
    figures->profiled_functions += weight > 0;
    if (fragment->skip) {
      vector_push(arena, &result->skipped, {fragment->address, weight, fragment->skip});
      continue;
    }
    vector_push(arena, &result->rewritten, fragment->address);
    figures->rewritten_bytes += fragment->size;
    figures->rewritten_weight = add_saturating(figures->rewritten_weight, weight);
    figures->hot_bytes += fragment->pieces[PIECE_HOT].size;
    figures->cold_bytes += fragment->pieces[PIECE_COLD].size;
    add_flow(&figures->flow, &fragment->figures);
  }
}

struct heat {
  struct heat_map *map;
  uint8_t *is_page_hot;
  uint64_t pages;
};

static struct heat start_heat(struct arena *arena, struct heat_map *map, uint64_t start,
                              uint64_t end) {
  map->start = start;
  map->end = end;
  return (struct heat){
      map, arena_new_array(arena, uint8_t, (end >> PAGE_SHIFT) - (start >> PAGE_SHIFT) + 1), 0};
}

static void add_heat(struct heat *heat, uint64_t address, uint64_t size, uint64_t weight) {
  struct heat_map *map = heat->map;
  if (address < map->start || address >= map->end)
    return;
  uint64_t *bucket = &map->buckets[(address - map->start) * HEAT_BUCKETS / (map->end - map->start)];
  *bucket = add_saturating(*bucket, weight);
  uint64_t last = min_u64(address + size, map->end) - 1;
  for (uint64_t page = address >> PAGE_SHIFT; page <= last >> PAGE_SHIFT; page++) {
    uint8_t *is_hot = &heat->is_page_hot[page - (map->start >> PAGE_SHIFT)];
    heat->pages += !*is_hot;
    *is_hot = true;
  }
}

// Counts outside all functions, as in a PLT without unwind records, go to the nearest end.
static void add_counts(struct heat *heat, struct counts counts) {
  struct counts none = counts; // In the same unit.
  for (size_t which = 0; which < COUNT_VECTORS; which++)
    counts_vector(&none, which)->count = 0;
  for (size_t which = 0; which < COUNT_VECTORS; which++)
    vector_each (count, counts_vector(&counts, which)) {
      struct counts one = none;
      *counts_vector(&one, which) = (count_vector){.items = count, .count = 1};
      uint64_t address = min_u64(max_u64(count->from, heat->map->start), heat->map->end - 1);
      if (count->count && count->from)
        add_heat(heat, address, 1, counts_weight(&one));
    }
}

// A copy's heat is taken to lie in its hot piece. All other heat stays where it was, be its
// function skipped or never chosen.
void measure_output(const struct image_work *work, const struct address_map *map,
                    struct image_figures *figures) {
  if (!figures->profile_weight)
    return;
  const struct counts *all = work->job->counts;
  uint64_t old_start = work->regions.items[0].address;
  uint64_t old_end = vector_last(&work->regions)->address + vector_last(&work->regions)->size;
  uint64_t new_start = map->functions.count ? UINT64_MAX : old_end;
  vector_each (function, &map->functions)
    new_start = min_u64(new_start, function->pieces[PIECE_HOT].address);
  // The maps have one scale, so that the packing shows.
  uint64_t span =
      max_u64(old_end - old_start, max_u64(figures->hot_bytes + figures->cold_bytes, 1));
  struct arena scratch = {0};
  struct heat before = start_heat(&scratch, &figures->heat_before, old_start, old_start + span);
  struct heat stayed = start_heat(&scratch, &figures->heat_stayed, old_start, old_start + span);
  struct heat after = start_heat(&scratch, &figures->heat_after, new_start, new_start + span);
  add_counts(&before, *all);
  uint64_t passed = 0;
  vector_each (fragment, &work->fragments) {
    struct counts counts = counts_of(work, fragment);
    uint64_t weight = counts_weight(&counts);
    if (!weight || fragment->skip)
      continue;
    if (passed < fragment->address)
      add_counts(&stayed, counts_slice(all, passed, fragment->address));
    passed = fragment->address + fragment->size;
    const struct mapped_piece *hot =
        &map->functions.items[vector_lower_bound(&map->functions, fragment->address)]
             .pieces[PIECE_HOT];
    add_heat(&after, hot->address, hot->size, weight);
  }
  add_counts(&stayed, counts_slice(all, passed, UINT64_MAX));
  figures->hot_pages_before = before.pages;
  figures->hot_pages_after = after.pages + stayed.pages;
  figures->hot_pages_stayed = stayed.pages;
  arena_release(&scratch);
}
