// Decides what a recording has to do with an image.
#pragma once

#include "coordinator/profile/profiles.h"
#include "coordinator/profile/recording/recording.h"

// From the weakest to the strongest.
enum relation {
  RELATION_NONE,
  RELATION_UNNAMED,  // The recording names no image, so only its content can tell.
  RELATION_NAMESAKE, // Another build, whose file has the same name but for its version.
  RELATION_EARLIER,  // Another build, at the same path.
  RELATION_SAME,     // The same build, or the same path where no build-ids can be compared.
};

enum relation relation_of(const struct recording *recording, const struct profile_subject *subject);

struct relation_key {
  uint64_t hash; // Of a build-id, a digest, or a file's name without versions.
  uint64_t recording;
};
typedef VECTOR(struct relation_key) relation_key_vector;

// Spares each image a look at every recording. A fleet has as many builds as a batch has images.
struct relation_index {
  const recording_vector *recordings;
  relation_key_vector keys; // Sorted.
};

// The recordings must stay as they are.
struct relation_index relation_index_of(const recording_vector *recordings, struct arena *arena);
// Those that have a relation to the image, in their order.
recording_vector related_recordings(const struct relation_index *index,
                                    const struct profile_subject *subject, struct arena *arena);
