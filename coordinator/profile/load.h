// Reads profile files of every kind, told apart by content, in parallel, into one sum.
#pragma once

#include "common/base/error.h"
#include "coordinator/profile/formats/stored.h"

struct profile_file {
  const char *path;
  double weight;
  bool has_weight; // The user gave it.
  bool optional;   // It may turn out to be no profile.
  // The folder or glob that led to it, unless it was named itself. With one, it is passed over if
  // it is damaged.
  const char *origin;

  // Set by a preview. Loading then takes the file only as it was.
  bool is_previewed;
  struct stored_head head;
  uint64_t identity; // Of a dated stored profile, or zero.
  bool is_folded_in; // Another file holds it, so it is not loaded.
  // A folded file that holds half or more of what this one does, so this is not loaded. Or NULL.
  const char *repeats;

  uint64_t fading;    // What it loses, of WHOLE_FACTOR.
  bool must_be_whole; // No part of a damaged perf.data is taken.
  uint32_t group;     // Its recordings name the file with this index, less one, in its stead.

  // Set by loading.
  bool is_profile;
  bool is_passed_over; // As damaged, changed or gone.
  bool is_image;       // A program or library.
  const char *format;
};
typedef VECTOR(struct profile_file) profile_file_vector;

// Never zero. The name is part of it, since a copy under another name counts again.
uint64_t upload_identity(const char *path, struct bytes content);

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
