#include "coordinator/batch/settings.h"

#include <fnmatch.h>
#include <string.h>

#include "coordinator/files/path.h"

// A glob matches a name or a folder above it. One without a slash also matches a file name alone.
static bool matches(const char *glob, const char *name) {
  return !*glob || !strcmp(glob, name) || !fnmatch(glob, name, FNM_LEADING_DIR) ||
         (!strchr(glob, '/') && !fnmatch(glob, path_name(name), 0));
}

static void match_name(const struct manifest *manifest, const char *name, struct arena *arena,
                       address_vector *matched) {
  index_vector candidates = {0};
  glob_index_find(&manifest->override_index, name, arena, &candidates);
  vector_each (candidate, &candidates)
    if (matches(manifest->override_patterns.items[*candidate].glob, name))
      vector_push(arena, matched, *candidate);
}

// The places in `override_patterns` of those that match a name of the input, in order, with
// repeats.
static address_vector match_input(const struct manifest *manifest, const struct input_file *input,
                                  struct arena *arena) {
  address_vector matched = {0};
  match_name(manifest, input->path, arena, &matched);
  vector_each (name, &input->hard_links)
    match_name(manifest, *name, arena, &matched);
  vector_each (name, &input->links)
    match_name(manifest, *name, arena, &matched);
  vector_sort(&matched);
  return matched;
}

struct image_settings settings_for(const struct manifest *manifest, const struct input_file *input,
                                   struct arena *arena) {
  struct image_settings settings = {.switches = manifest->switches};
  address_vector matched = match_input(manifest, input, arena);
  const struct override *previous = NULL;
  vector_each (place, &matched) {
    const struct override *override =
        &manifest->overrides.items[manifest->override_patterns.items[*place].override];
    if (override == previous)
      continue;
    previous = override;
    settings.exclude |= override->exclude;
    settings.switches &= ~override->given_switches;
    settings.switches |= override->switches;
    vector_append(arena, &settings.skip_functions, override->skip_functions.items,
                  override->skip_functions.count);
  }
  return settings;
}

void find_idle_overrides(const struct manifest *manifest, const input_file_vector *inputs,
                         struct arena *arena, text_vector *warnings) {
  bool *is_used = arena_new_array(arena, bool, manifest->override_patterns.count);
  vector_each (input, inputs) {
    // It cannot be told before unpacking whether a pattern is meant for a package's member.
    if (input->kind == INPUT_PACKAGE)
      return;
    struct arena scratch = {0};
    address_vector matched = match_input(manifest, input, &scratch);
    vector_each (place, &matched)
      is_used[*place] = true;
    arena_release(&scratch);
  }
  for (size_t i = 0; i < manifest->override_patterns.count; i++)
    if (!is_used[i])
      vector_push(arena, warnings,
                  arena_format(arena, "\"overrides\": %s matches no image",
                               manifest->override_patterns.items[i].written));
}
