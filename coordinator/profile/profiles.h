// All the profiles of a batch: read once, then asked for the counts of each image.
// After profiles_read(), any thread may call all but profiles_store() and profiles_free().
#pragma once

#include "common/elf/image.h"
#include "common/model/counts.h"
#include "coordinator/pool/pool.h"
#include "coordinator/profile/builds.h"
#include "coordinator/profile/find.h"
#include "coordinator/report/recorded.h"

struct profile_sources {
  // Of any supported kind, in any order. A program or library among them is taken for a build that
  // profiles were recorded on: an older release, or an output of bfarm.
  struct profile_query query;
  // Trees in which recorded builds are looked for by their recorded paths, such as the batch's root
  // and its earlier output. Reading is over when profiles_read() returns, so they may then change.
  text_vector trees;
  struct build_finder finder; // For builds that are in none of them. Only profiles_read() asks it.
  // The batch's images, sorted, by their paths under the first tree. A profile of one of them is
  // not taken for an old profile of another.
  text_vector images;
  unsigned threads;
};

// NULL if a file cannot be read. The message names it.
struct profiles;
struct profiles *profiles_read(const struct profile_sources *sources, struct error *error);
void profiles_free(struct profiles *profiles);

// About the files themselves, such as one that was cut short. They last as long as `profiles`.
text_vector profiles_warnings(const struct profiles *profiles);

struct profile_subject {
  const struct image *image;
  struct image_name name;      // As workers know it.
  const char *path;            // Under the root, with no leading slash.
  struct pool_client *workers; // Used only to match another build, or to store fingerprints.
};

// Whether any profile may concern the image. It needs only `image` and `path`, and is cheap.
bool profiles_mention(const struct profiles *profiles, const struct profile_subject *subject);

#define SHARE_SCALE 1000

struct image_profile {
  struct counts counts; // May be empty, in which case `warnings` say why.
  struct digest digest; // Of `counts`.
  text_vector warnings;
  const char *thinness;   // The one of them that calls it thin, or NULL.
  text_vector recordings; // The ids of those that it comes from. See census.h.
  const char *kind;       // "exact", "branches", "samples", "mixed", or "none".
  uint64_t samples;       // Recorded in the image.
  uint64_t branches;      // Branch records likewise.
  bool stale;             // Some of it was recorded on another build.
  bool translated;        // Some of it was recorded on an output of bfarm.
  uint32_t matched;       // The share of the recorded weight that found its place, of SHARE_SCALE.
};

// The result lives in `arena`. Fails only if the image is damaged or the workers fail.
bool profiles_for_image(struct profiles *profiles, const struct profile_subject *subject,
                        struct arena *arena, struct image_profile *result, struct error *error);

// All that the profiles saw running, in the batch's images or not.
struct recorded profiles_census(const struct profiles *profiles, struct arena *arena);

// The files that have given nothing to any call of profiles_for_image() so far, sorted. Here and
// below, the dated ones of a folder or a glob are one, by its name.
text_vector profiles_unmatched(struct profiles *profiles, struct arena *arena);
// How many files are profiles. If all of them are unmatched, the batch has been given wrong ones.
size_t profiles_file_count(const struct profiles *profiles);

// Writes everything as one stored profile, by atomic rename. Counts from instrumentation carry
// their own fingerprints; for the rest, `workers` take them from the builds that can be found.
// `workers` may be NULL if there are only counts files.
bool profiles_store(struct profiles *profiles, struct pool_client *workers, const char *path,
                    struct error *error);
