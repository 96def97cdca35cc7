// Reads profile files of every kind, told apart by content, in parallel, into one sum.
#pragma once

#include "common/base/error.h"
#include "coordinator/profile/recording/recording.h"

struct profile_file {
  const char *path;
  uint64_t weight;
  bool optional; // It may turn out to be no profile.
  // Set by loading.
  bool is_profile;
  bool is_image; // A program or library.
  const char *format;
};
typedef VECTOR(struct profile_file) profile_file_vector;

enum profile_kind {
  PROFILE_NONE,
  PROFILE_COUNTS, // Running programs add to it in place.
  PROFILE_OTHER,  // Or a file that cannot be read.
};
enum profile_kind profile_kind_at(const char *path);

// The result is settled, and does not depend on the order of the files or on `threads`. Of several
// files that fail, the message names the first.
bool load_profiles(profile_file_vector *files, unsigned threads, struct profile *profile,
                   struct error *error);
