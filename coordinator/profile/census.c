#include "coordinator/profile/census.h"

#include <inttypes.h>

const char *recording_id(const struct recording *recording, struct arena *arena) {
  if (recording->build_id.size)
    return bytes_to_hex(arena, recording->build_id);
  if (recording_has_digest(recording))
    return digest_name(arena, recording->digest);
  if (recording->paths.count)
    return arena_text(arena, recording->paths.items[0]);
  return arena_format(arena, "unnamed-%" PRIu32,
                      recording->files.count ? recording->files.items[0] : 0);
}

// perf gives such names to the vDSO, and to memory that a JIT compiler maps from no lasting file.
static bool is_in_no_file(const char *path) {
  static const char *const starts[] = {"[", "//", "/memfd:", "/dev/", "/SYSV", "/anon_hugepage"};
  for (size_t i = 0; path && i < COUNT_OF(starts); i++)
    if (bytes_start_with(text_bytes(path), starts[i]))
      return true;
  return false;
}

struct recorded take_census(const struct profile *profile, struct arena *arena) {
  struct recorded recorded = {0};
  uint64_t placed_samples = 0;
  uint64_t sampled_weight = 0;
  vector_each (each, &profile->recordings) {
    const struct recording *recording = *each;
    const struct counts *counts = &recording->counts;
    const char *path = recording->paths.count ? recording->paths.items[0] : NULL;
    uint64_t weight = counts_weight(counts);
    recorded.has_counts |= counts->edges.count || counts->entries.count;
    recorded.has_samples |= counts->samples.count || counts->branches.count;
    if (recording->samples) {
      struct counts sampled = *counts;
      sampled.edges.count = sampled.entries.count = sampled.carried.count = 0;
      placed_samples = add_saturating(placed_samples, recording->samples);
      sampled_weight = add_saturating(sampled_weight, counts_weight(&sampled));
    }
    if (is_in_no_file(path))
      recorded.in_no_file = add_saturating(recorded.in_no_file, weight);
    else if (weight)
      vector_push(arena, &recorded.builds,
                  {recording_id(recording, arena), path ? arena_text(arena, path) : NULL, weight});
  }
  // Only the number of the other samples is kept, so each is taken to weigh what the rest do.
  if (placed_samples && profile->samples > placed_samples)
    recorded.in_no_file = add_saturating(
        recorded.in_no_file,
        scale_saturating(sampled_weight, profile->samples - placed_samples, placed_samples));
  recorded_settle(&recorded, add_saturating);
  return recorded;
}
