// Finds the very files that profiles were recorded on. They hold what a perf.data lacks: program
// headers, code to take fingerprints from, and for an output of bfarm the way back to its original.
#pragma once

#include "common/elf/image.h"
#include "coordinator/profile/recording/recording.h"

// Knows of builds that no path leads to, such as those in packages. `find` gives the path of a file
// that probably is the recording's build, or NULL. It sets `*mishap` if it cannot tell just now.
struct build_finder {
  const char *(*find)(void *context, const struct recording *recording, struct error *mishap);
  void *context;
  bool is_alone; // Nothing else is to be tried.
};

struct build_search {
  text_vector given; // Programs and libraries that the user named.
  text_vector trees;
  struct build_finder finder; // May be zeroed.
  struct error *mishap; // Set if a file that may be a build cannot be read just now. May be NULL.
};

// Tries the given files, the recorded paths, their tails under each tree, perf's build-id cache and
// the finder. NULL if none has the recording's build-id, or if it has none, its digest or its path.
const char *find_build(const struct build_search *search, const struct recording *recording,
                       struct arena *arena);

// Sets `build_path` of each recording whose build is found. Those of bfarm's outputs become
// recordings of their originals. With `adopt`, one that has no build-id takes that of its file.
void resolve_builds(struct profile *profile, const struct build_search *search, bool adopt);

// Whether the recording's build is one of `images`, sorted paths under the search's first tree.
bool is_among_images(const struct build_search *search, const struct recording *recording,
                     const text_vector *images);

// The recording's counts by the image's addresses, whatever they count from.
struct counts counts_in_image(const struct recording *recording, const struct image *image,
                              struct arena *arena);

// Whether enough of a recording's weight has found a place in an image for it to be used there.
bool fits_well_enough(uint64_t placed, uint64_t recorded);
