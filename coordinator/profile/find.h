// From words that name profiles, each a file, a folder or a glob, to a list of files.
#pragma once

#include "coordinator/manifest/manifest.h"
#include "coordinator/profile/load.h"

struct profile_query {
  const char *folder;          // What the words start from. NULL for the current one.
  text_vector words;           // Each may end in a colon and a weight.
  profile_file_vector further; // Files that count whether or not a word leads to them.
  bool counts_files_once;      // However many words lead to them.
  uint64_t half_life;          // In seconds, or zero.
  profile_file_vector files;   // What the words led to, by absolute paths, in order.
  text_vector warnings;        // About what they led to that is no file, or is closed.
};

// Sets `files` and `warnings` anew. Fails if something that is named cannot be found. So does a
// glob that matches nothing, unless there is `barren`, which gets each word that leads to no file.
bool find_profile_files(struct profile_query *query, struct arena *arena, text_vector *barren,
                        struct error *error);

// A new list of both `files` and `further`, in order.
profile_file_vector all_profile_files(const struct profile_query *query, struct arena *arena);

// Makes the query of a manifest's "profiles", and finds its files.
bool find_profiles(const struct manifest *manifest, struct arena *arena,
                   struct profile_query *query, text_vector *warnings, struct error *error);
