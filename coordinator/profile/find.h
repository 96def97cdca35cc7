// From a manifest's "profiles" to a list of files.
#pragma once

#include "coordinator/manifest/manifest.h"
#include "coordinator/profile/profiles.h"

// Fills in `files` and `optional_files`. Fails if something that is named cannot be found.
bool find_profiles(const struct manifest *manifest, struct arena *arena,
                   struct profile_sources *sources, text_vector *warnings, struct error *error);
