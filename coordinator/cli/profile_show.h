// `bfarm profile show`: the hot images of a profile, and their hot functions.
#pragma once

#include "coordinator/profile/builds.h"

struct show_settings {
  bool json;
  uint64_t top; // How many functions of each image.
  const struct build_search *search;
};

// Prints to standard output.
void show_profile(const struct profile *profile, const struct show_settings *settings);
