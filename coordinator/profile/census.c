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
  static const char *const starts[] = {
      "[", "//", "/memfd:", "/dev/zero", "/SYSV", "/anon_hugepage"};
  for (size_t i = 0; i < COUNT_OF(starts); i++)
    if (bytes_start_with(text_bytes(path), starts[i]))
      return true;
  return false;
}

// A program may also run from a copy of itself in memory, as runc does.
static const char *first_file_of(const struct recording *recording) {
  vector_each (path, &recording->paths)
    if (!is_in_no_file(*path))
      return *path;
  return NULL;
}

struct placed {
  uint64_t samples;
  uint64_t weight;
};

static struct placed placed_in_images(const struct profile *profile) {
  struct placed placed = {0};
  vector_each (recording, &profile->recordings) {
    struct counts sampled = (*recording)->counts;
    sampled.edges.count = sampled.entries.count = sampled.carried.count = 0;
    placed.samples = add_saturating(placed.samples, (*recording)->samples);
    placed.weight = add_saturating(placed.weight, counts_weight(&sampled));
  }
  return placed;
}

// Only the number of the other samples is kept, so each is taken to weigh what the rest do.
void weigh_unplaced_samples(struct profile *profile, double factor) {
  struct placed placed = placed_in_images(profile);
  uint64_t others = profile->samples - min_u64(placed.samples, profile->samples);
  if (placed.samples) {
    profile->unplaced_weight = scale_saturating(placed.weight, others, placed.samples);
    return;
  }
  struct counts plain = {.samples = {.items = &(struct count){.count = others}, .count = 1}};
  profile->unplaced_weight =
      scale_saturating(counts_weight(&plain), (uint64_t)(factor * WHOLE_FACTOR), WHOLE_FACTOR);
}

void count_unplaced_samples_by_weight(struct profile *profile) {
  struct placed placed = placed_in_images(profile);
  if (placed.weight)
    profile->samples = add_saturating(
        placed.samples, scale_saturating(profile->unplaced_weight, placed.samples, placed.weight));
}

struct recorded take_census(const struct profile *profile, struct arena *arena) {
  struct recorded recorded = {.in_no_file = profile->unplaced_weight};
  vector_each (each, &profile->recordings) {
    const struct recording *recording = *each;
    const struct counts *counts = &recording->counts;
    const char *path = first_file_of(recording);
    uint64_t weight = counts_weight(counts);
    recorded.has_counts |= counts->edges.count || counts->entries.count;
    recorded.has_samples |= counts->samples.count || counts->branches.count;
    if (!path && recording->paths.count)
      recorded.in_no_file = add_saturating(recorded.in_no_file, weight);
    else if (weight)
      vector_push(arena, &recorded.builds,
                  {recording_id(recording, arena), path ? arena_text(arena, path) : NULL, weight});
  }
  recorded_settle(&recorded, add_saturating);
  return recorded;
}
