// What a part of a divided batch tells the merge, under "part" in its report. From it the merge
// decides what only a view of the whole can: whether the parts are tonight's, whether the profiles
// and the training were of any use, and which earlier outputs no longer apply.
#pragma once

#include "coordinator/batch/state.h"
#include "coordinator/profile/load.h"

struct part_record {
  struct part part;
  const char *basis;    // See part_bases(). NULL in a report of release 0.1.0.
  text_vector profiles; // See profile_versions().
  const char *stopped;  // Why the part did not go to its end, or NULL.
  bool is_rejected;     // It stopped with status 2.
  bool has_profiles;
  bool any_matched;
  text_vector unmatched; // Profiles, by the names that messages give them.
  bool any_instrumented;
  bool any_trained;
  text_vector current; // Receipts, as in struct sweep.
  text_vector spared;
  text_vector deferred; // Publications that it leaves to the merge.
  // For a repository:
  uint64_t night; // The latest when the part began, or zero.
  release_vector releases;
};

json_t *part_record_to_json(const struct part_record *record);
// Texts are copied into `arena`.
struct part_record part_record_from_json(const json_t *object, struct arena *arena);
// Warns of profiles that match no image, and rejects the batch if none does. `whole` is the record
// of a single run, or the sum of all parts.
bool judge_profiles(struct batch *batch, const struct part_record *whole, bool any_failed);

// For each of `count` parts, a digest of the names and versions of its inputs, and of what all
// reports share: the manifest, the packages, and the warnings of the search.
const char **part_bases(const struct manifest *manifest, const input_file_vector *inputs,
                        const text_vector *warnings, uint64_t count, struct arena *arena);
// For each file that is a profile, a hash of its version, and then one of which file it is.
text_vector profile_versions(const profile_file_vector *files, struct arena *arena);

// The profiles among some files, as the merge finds them.
struct profile_survey {
  size_t count;
  text_vector versions;     // The first hashes, sorted.
  text_vector counts_files; // The second hashes of those that programs count into, sorted.
};
struct profile_survey survey_profiles(const profile_file_vector *files, struct arena *arena);

// Whether these are the profiles that had those `versions`. With `may_grow`, there may be further
// ones, and programs may have gone on counting into the same files.
bool profiles_are_same(const text_vector *versions, const struct profile_survey *now,
                       bool may_grow);
