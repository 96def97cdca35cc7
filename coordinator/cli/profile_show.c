#include "coordinator/cli/profile_show.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/profile/names.h"
#include "common/unwind/frames.h"
#include "coordinator/profile/ages.h"
#include "coordinator/profile/quality.h"
#include "coordinator/profile/recording/tallies.h"
#include "coordinator/text/json.h"

#define SHARE_DIGITS 4
// The text form lists no functions for images with less of the profile than this.
#define LEAST_DETAILED_SHARE 0.01

struct ranked {
  uint64_t rank; // Lower for heavier ones.
  uint64_t weight;
  uint64_t address; // Zero where it is not known.
  const char *name; // May be NULL.
  const struct recording *recording;
};
typedef VECTOR(struct ranked) ranked_vector;

static double share_of(uint64_t part, uint64_t whole) {
  return whole ? (double)part / (double)whole : 0;
}

static void rank_range(const struct counts *counts, uint64_t address, uint64_t size,
                       struct arena *arena, ranked_vector *functions) {
  struct counts own = counts_slice(counts, address, add_saturating(address, size));
  uint64_t weight = counts_weight(&own);
  if (weight)
    vector_push(arena, functions, (struct ranked){~weight, weight, address, NULL, NULL});
}

static void rank_symbols(const struct recording *recording, struct arena *arena,
                         ranked_vector *functions) {
  for (size_t i = 0; i < recording->symbols.count; i++)
    rank_range(&recording->counts, symbolic_address(i, 0), UINT32_MAX, arena, functions);
  vector_each (function, functions) {
    function->name = recording->symbols.items[(function->address >> SYMBOL_SHIFT) - 1];
    function->address = 0;
  }
}

static void rank_in_image(const struct recording *recording, const struct image *image,
                          struct arena *arena, ranked_vector *functions) {
  function_name_vector names = function_names(image, arena);
  struct frames frames;
  struct error ignored;
  if (!functions->count && frames_read(image, arena, &frames, &ignored)) {
    struct counts counts = counts_in_image(recording, image, arena);
    vector_each (fde, &frames.fdes)
      rank_range(&counts, fde->address, fde->size, arena, functions);
    vector_each (name, &names)
      if (!frames_find(&frames, name->address))
        rank_range(&counts, name->address, name->size, arena, functions);
  }
  vector_each (function, functions) {
    const struct function_name *name = function_name_around(&names, function->address);
    function->name = name ? arena_text(arena, name->text) : NULL;
  }
}

static ranked_vector hot_functions(const struct recording *recording,
                                   const struct show_settings *settings, struct arena *arena) {
  ranked_vector functions = {0};
  vector_each (function, &recording->functions)
    rank_range(&recording->counts, function->address, function->size, arena, &functions);
  struct image image;
  struct error ignored;
  if (recording->space == SPACE_SYMBOLS) {
    rank_symbols(recording, arena, &functions);
  } else {
    const char *path = find_build(settings->search, recording, arena);
    if (path && image_open(path, &image, &ignored)) {
      rank_in_image(recording, &image, arena, &functions);
      image_close(&image);
    }
  }
  vector_sort(&functions);
  functions.count = min_u64(functions.count, settings->top);
  return functions;
}

static uint64_t counted_edges(const struct counts *counts) {
  return shift_rounding_up(count_vector_total(&counts->edges), counts_exact_bits(counts));
}

static json_t *json_text_or_null(const char *text) {
  return text && *text ? json_from_text(text) : json_null();
}

static json_t *image_to_json(const struct ranked *image, uint64_t total,
                             const struct show_settings *settings, struct arena *arena) {
  const struct recording *recording = image->recording;
  json_t *functions = json_array();
  ranked_vector hot = hot_functions(recording, settings, arena);
  vector_each (function, &hot) {
    json_t *address = function->address ? json_address(function->address) : json_null();
    json_array_append_new(functions, json_pack("{so so sf}", "address", address, "name",
                                               json_text_or_null(function->name), "share",
                                               share_of(function->weight, image->weight)));
  }
  json_t *other_paths = json_array();
  for (size_t i = 1; i < recording->paths.count; i++)
    json_array_append_new(other_paths, json_from_text(recording->paths.items[i]));
  return json_pack(
      "{so so so ss so so so sf sb so}", "path", json_text_or_null(image->name), "other_paths",
      other_paths, "build_id", json_text_or_null(bytes_to_hex(arena, recording->build_id)), "kind",
      counts_kind(&recording->counts), "samples", json_count(recording->samples), "branches",
      json_count(recording->branches), "edges", json_count(counted_edges(&recording->counts)),
      "share", share_of(image->weight, total), "fingerprints", recording->functions.count != 0,
      "functions", functions);
}

static void print_json(const struct profile *profile, const ranked_vector *images, uint64_t total,
                       const struct show_settings *settings) {
  json_t *list = json_array();
  vector_each (image, images) {
    struct arena scratch = {0};
    json_array_append_new(list, image_to_json(image, total, settings, &scratch));
    arena_release(&scratch);
  }
  json_t *document = json_pack(
      "{so so so so}", "time", profile->time ? json_count(profile->time) : json_null(), "samples",
      json_count(profile->samples), "branches", json_count(profile->branches), "images", list);
  json_print(document, JSON_INDENT(2) | JSON_REAL_PRECISION(SHARE_DIGITS));
  json_decref(document);
}

static void print_amount(uint64_t amount, const char *what) {
  if (amount)
    printf(", %" PRIu64 " %s", amount, what);
}

static void print_image(const struct ranked *image, uint64_t total,
                        const struct show_settings *settings, struct arena *arena) {
  const struct recording *recording = image->recording;
  double share = share_of(image->weight, total);
  printf("%5.1f%%  %s\n        ", 100 * share,
         printable_text(arena, recording_name(recording, arena)));
  if (recording->build_id.size)
    printf("build-id %s", bytes_to_hex(arena, recording->build_id));
  else
    printf("no build-id");
  print_amount(recording->samples, "samples");
  print_amount(recording->branches, "branch records");
  print_amount(counted_edges(&recording->counts), "counted edges");
  print_amount(recording->functions.count, "fingerprints");
  putchar('\n');
  if (share < LEAST_DETAILED_SHARE)
    return;
  ranked_vector hot = hot_functions(recording, settings, arena);
  vector_each (function, &hot)
    printf("        %5.1f%%  %s\n", 100 * share_of(function->weight, image->weight),
           function->name ? printable_text(arena, function->name)
                          : arena_format(arena, "0x%" PRIx64, function->address));
}

static void print_text(const struct profile *profile, const ranked_vector *images, uint64_t total,
                       const struct show_settings *settings) {
  printf("%zu image%s", images->count, images->count == 1 ? "" : "s");
  print_amount(profile->samples, "samples");
  print_amount(profile->branches, "branch records");
  struct arena arena = {0};
  if (profile->time)
    printf(", recorded until %s", date_of(profile->time, &arena));
  arena_release(&arena);
  printf("\n\n");
  vector_each (image, images) {
    struct arena scratch = {0};
    print_image(image, total, settings, &scratch);
    arena_release(&scratch);
  }
}

void show_profile(const struct profile *profile, const struct show_settings *settings) {
  struct arena arena = {0};
  ranked_vector images = {0};
  uint64_t total = 0;
  vector_each (each, &profile->recordings) {
    // A view without the tallies, which count calls that the edges and entries already do.
    struct recording *recording = arena_copy(&arena, *each, sizeof **each);
    recording->counts.edges = separate_tallies(*each, &arena, NULL);
    uint64_t weight = counts_weight(&recording->counts);
    const char *path = recording->paths.count ? recording->paths.items[0] : NULL;
    vector_push(&arena, &images, (struct ranked){~weight, weight, 0, path, recording});
    total = add_saturating(total, weight);
  }
  vector_sort(&images);
  (settings->json ? print_json : print_text)(profile, &images, total, settings);
  arena_release(&arena);
}
