// What the manifest's "options" and "overrides" come to for one image.
#pragma once

#include "coordinator/source/find.h"

struct image_settings {
  bool exclude;
  switch_set switches;
  text_vector skip_functions;
};

// Later overrides win over earlier ones; their lists of functions add up.
struct image_settings settings_for(const struct manifest *manifest, const struct input_file *input,
                                   struct arena *arena);

// Adds a warning for each pattern of an override that matches none of the inputs.
void find_idle_overrides(const struct manifest *manifest, const input_file_vector *inputs,
                         struct arena *arena, text_vector *warnings);
