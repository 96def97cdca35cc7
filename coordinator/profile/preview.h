// A first look at profile files, for what must be known of all before any is added up: when each
// was recorded, and whether a folded file holds it already.
#pragma once

#include "coordinator/profile/ages.h"
#include "coordinator/profile/load.h"

#define FOLDED_NAME "folded.profile"

// Sets `head` and `identity` of each file. A damaged one seems undated, and loading tells the
// cause. Fails only for the machine's trouble.
bool preview_files(profile_file_vector *files, unsigned threads, struct arena *arena,
                   struct error *error);

// Sets `is_folded_in` and `repeats` of each file, and returns the calendar of them all. A folded
// file stands for its uploads there, so that folding changes no age.
struct calendar reckon_files(profile_file_vector *files, uint64_t half_life, struct arena *arena);

// Whether loading has passed over any that had a time. Those now seem undated.
bool forget_unsound(profile_file_vector *files);
