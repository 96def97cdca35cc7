// From words that name profiles, each a file, a folder or a glob, to a list of files.
#pragma once

#include "coordinator/manifest/manifest.h"
#include "coordinator/profile/load.h"
#include "coordinator/profile/profiles.h"

// Appends those of a word of a command line, by their absolute paths. Fails if there is none.
bool find_profile_files(const char *pattern, uint64_t weight, struct arena *arena,
                        profile_file_vector *files, struct error *error);

// Fills in `files` and `optional_files`.
void set_profile_files(struct profile_sources *sources, const profile_file_vector *files,
                       struct arena *arena);

// The same from a manifest's "profiles". Fails if something that is named cannot be found.
bool find_profiles(const struct manifest *manifest, struct arena *arena,
                   struct profile_sources *sources, text_vector *warnings, struct error *error);
