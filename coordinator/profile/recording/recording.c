#include "coordinator/profile/recording/recording.h"

#include <stdlib.h>

#include "coordinator/files/path.h"

struct recording *recording_new(const char *path, struct bytes build_id, enum space space) {
  struct arena arena = {0};
  struct recording *recording = arena_new(&arena, struct recording);
  recording->arena = arena;
  recording->space = space;
  recording->build_id = bytes_copy(&recording->arena, build_id);
  if (path)
    vector_push(&recording->arena, &recording->paths, arena_text(&recording->arena, path));
  return recording;
}

void recording_free(struct recording *recording) {
  struct arena arena = recording->arena;
  arena_release(&arena);
}

const char *recording_name(const struct recording *recording, struct arena *arena) {
  if (recording->paths.count)
    return recording->paths.items[0];
  return recording->build_id.size ? bytes_to_hex(arena, recording->build_id) : "an unnamed image";
}

struct bytes significant_part(struct bytes build_id) {
  build_id.size = min_u64(build_id.size, PERF_BUILD_ID_SIZE);
  while (build_id.size > 1 && !build_id.data[build_id.size - 1])
    build_id.size--;
  return build_id;
}

bool same_build_id(struct bytes a, struct bytes b) {
  return a.size && bytes_equal(significant_part(a), significant_part(b));
}

static int compare_numbers(uint64_t a, uint64_t b) {
  return (a > b) - (a < b);
}

static int compare_bytes(struct bytes a, struct bytes b) {
  return a.size != b.size || !a.size ? compare_numbers(a.size, b.size)
                                     : memcmp(a.data, b.data, a.size);
}

static void shift_counts(count_vector *counts, size_t first, unsigned bits) {
  for (size_t i = first; bits && i < counts->count; i++)
    counts->items[i].count = multiply_saturating(counts->items[i].count, (uint64_t)1 << bits);
}

void counts_allow_fractions(struct counts *counts) {
  if (counts->has_fractions)
    return;
  counts->has_fractions = true;
  for (size_t i = 0; i < COUNT_VECTORS; i++)
    shift_counts(counts_vector(counts, i), 0, counts_bits(counts, i));
  counts->starts = multiply_saturating(counts->starts, (uint64_t)1 << EXACT_FRACTION_BITS);
}

void counts_append(struct arena *arena, struct counts *to, struct counts from) {
  if (from.has_fractions)
    counts_allow_fractions(to);
  for (size_t i = 0; i < COUNT_VECTORS; i++) {
    const count_vector *source = counts_vector(&from, i);
    count_vector *sum = counts_vector(to, i);
    vector_append(arena, sum, source->items, source->count);
    shift_counts(sum, sum->count - source->count, counts_bits(to, i) - counts_bits(&from, i));
  }
  uint64_t rate = (uint64_t)1 << (counts_exact_bits(to) - counts_exact_bits(&from));
  to->starts = add_saturating(to->starts, multiply_saturating(from.starts, rate));
}

void weighing_add(struct weighing *to, const struct weighing *from) {
  to->is_dated |= from->is_dated;
  if (from->lightest && (!to->lightest || from->lightest < to->lightest))
    to->lightest = from->lightest;
  to->loss += from->loss;
  to->loss_of_squares += from->loss_of_squares;
}

void counts_normalize(struct counts *counts) {
  for (size_t i = 0; i < COUNT_VECTORS; i++)
    count_vector_normalize(counts_vector(counts, i));
}

struct counts counts_remap(struct counts counts, address_mapping *map, const void *context,
                           struct arena *arena) {
  struct counts result = {.starts = counts.starts, .has_fractions = counts.has_fractions};
  for (size_t i = 0; i < COUNT_VECTORS; i++) {
    const count_vector *source = counts_vector(&counts, i);
    vector_each (count, source) {
      uint64_t from = count->from ? map(context, count->from) : 0;
      uint64_t to = count->to ? map(context, count->to) : 0;
      if (source == &counts.branches ? from || to : from && (to || !count->to))
        vector_push(arena, counts_vector(&result, i), (struct count){from, to, count->count});
    }
  }
  counts_normalize(&result);
  return result;
}

static size_t record_count(struct recording *recording) {
  size_t total = recording->functions.count;
  for (size_t i = 0; i < COUNT_VECTORS; i++)
    total += counts_vector(&recording->counts, i)->count;
  return total;
}

// Two outlines of one function may differ in what they know to be reachable. The longer is kept.
static void settle_functions(outlined_function_vector *functions) {
  vector_sort(functions);
  size_t kept = 0;
  vector_each (function, functions) {
    struct outlined_function *last = kept ? &functions->items[kept - 1] : NULL;
    if (!last || last->address != function->address) {
      functions->items[kept++] = *function;
      continue;
    }
    uint32_t name = (uint32_t)max_u64(last->name, function->name);
    if (compare_bytes(function->outline, last->outline) > 0)
      *last = *function;
    last->name = name;
  }
  functions->count = kept;
}

void recording_settle(struct recording *recording) {
  texts_sort(&recording->paths);
  counts_normalize(&recording->counts);
  settle_functions(&recording->functions);
  recording->unsettled_functions = 0;
  recording->settled_size = record_count(recording);
}

// Most uploads of a build repeat functions that are known, and those must cost no memory.
static void absorb_functions(struct recording *to, const struct recording *from) {
  const size_t share_left_unsettled = 8;
  outlined_function_vector known = {.count = to->functions.count - to->unsettled_functions};
  vector_each (function, &from->functions) {
    known.items = to->functions.items;
    struct outlined_function *old = vector_find(&known, function->address);
    if (old && compare_bytes(function->outline, old->outline) <= 0) {
      old->name = (uint32_t)max_u64(old->name, function->name);
      continue;
    }
    struct outlined_function copy = *function;
    copy.outline = bytes_copy(&to->arena, copy.outline);
    vector_push(&to->arena, &to->functions, copy);
    to->unsettled_functions++;
  }
  if (to->unsettled_functions > known.count / share_left_unsettled) {
    settle_functions(&to->functions);
    to->unsettled_functions = 0;
  }
}

static void absorb_paths(struct recording *to, const struct recording *from) {
  text_vector known = to->paths;
  vector_each (path, &from->paths) {
    known.items = to->paths.items;
    if (!texts_contain(&known, *path))
      vector_push(&to->arena, &to->paths, arena_text(&to->arena, *path));
  }
  if (to->paths.count > known.count)
    texts_sort(&to->paths);
}

static void absorb_path(struct arena *arena, const char **to, const char *from) {
  if (from && (!*to || strcmp(from, *to) < 0))
    *to = arena_text(arena, from);
}

static void absorb(struct recording *to, struct recording *from) {
  absorb_paths(to, from);
  vector_each (file, &from->files)
    if (!to->files.count || *vector_last(&to->files) != *file)
      vector_push(&to->arena, &to->files, *file);
  counts_append(&to->arena, &to->counts, from->counts);
  absorb_functions(to, from);
  to->samples = add_saturating(to->samples, from->samples);
  to->plain_samples = add_saturating(to->plain_samples, from->plain_samples);
  to->branches = add_saturating(to->branches, from->branches);
  weighing_add(&to->weighing, &from->weighing);
  to->translated |= from->translated;
  if (from->build_id.size > to->build_id.size)
    to->build_id = bytes_copy(&to->arena, from->build_id);
  // Stripping changes a file's digest but not its build-id. The choice must not depend on order.
  if (from->digest.low > to->digest.low)
    to->digest = from->digest;
  absorb_path(&to->arena, &to->build_path, from->build_path);
  absorb_path(&to->arena, &to->output_path, from->output_path);
  // Memory follows the distinct addresses, however many files there are.
  if (record_count(to) > 2 * to->settled_size)
    recording_settle(to);
  recording_free(from);
}

// What tells a build from others: its build-id, or else its digest, or else its path.
static struct bytes identity_of(const struct recording *recording) {
  if (recording->build_id.size)
    return significant_part(recording->build_id);
  if (recording_has_digest(recording))
    return (struct bytes){(const uint8_t *)&recording->digest, sizeof recording->digest};
  return text_bytes(recording->paths.count ? recording->paths.items[0] : "");
}

static int compare_builds(const struct recording *a, const struct recording *b) {
  int order = compare_bytes(identity_of(a), identity_of(b));
  return order ? order : compare_numbers(a->space, b->space);
}

static uint64_t *place_of(struct profile *profile, const struct recording *recording) {
  return table_put(&profile->indices, table_key_of(identity_of(recording), recording->space));
}

void profile_add(struct profile *profile, struct recording *recording) {
  if (!profile->indices.count)
    for (size_t i = 0; i < profile->recordings.count; i++)
      *place_of(profile, profile->recordings.items[i]) = i + 1;
  uint64_t *place = place_of(profile, recording);
  // Recordings that name no build need not be of the same one.
  if (*place && identity_of(recording).size) {
    absorb(profile->recordings.items[*place - 1], recording);
    return;
  }
  vector_push(&profile->arena, &profile->recordings, recording);
  *place = profile->recordings.count;
}

recording_vector profile_take(struct profile *profile) {
  recording_vector recordings = profile->recordings;
  profile->recordings = (recording_vector){0};
  table_free(&profile->indices);
  return recordings;
}

void profile_absorb(struct profile *profile, struct profile *from) {
  recording_vector recordings = profile_take(from);
  vector_each (recording, &recordings)
    profile_add(profile, *recording);
  vector_each (warning, &from->warnings)
    profile_warn(profile, "%s", *warning);
  profile->samples = add_saturating(profile->samples, from->samples);
  profile->unplaced_weight = add_saturating(profile->unplaced_weight, from->unplaced_weight);
  profile->branches = add_saturating(profile->branches, from->branches);
  profile->time = max_u64(profile->time, from->time);
  profile_free(from);
}

static int compare_recordings(const void *left, const void *right) {
  const struct recording *a = *(struct recording *const *)left;
  const struct recording *b = *(struct recording *const *)right;
  int order = compare_builds(a, b);
  // Only those that name no build can tie, and each of those comes from one file.
  if (!order && a->files.count && b->files.count)
    order = compare_numbers(a->files.items[0], b->files.items[0]);
  return order;
}

void profile_settle(struct profile *profile) {
  vector_each (recording, &profile->recordings)
    recording_settle(*recording);
  if (profile->recordings.count)
    qsort((void *)profile->recordings.items, profile->recordings.count, sizeof(struct recording *),
          compare_recordings);
  table_free(&profile->indices);
  texts_sort(&profile->warnings);
}

void profile_free(struct profile *profile) {
  vector_each (recording, &profile->recordings)
    recording_free(*recording);
  table_free(&profile->indices);
  arena_release(&profile->arena);
  *profile = (struct profile){0};
}
