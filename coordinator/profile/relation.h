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
