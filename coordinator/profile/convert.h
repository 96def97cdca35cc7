// `bfarm profile convert`: what some profiles say about one image, in another format.
#pragma once

#include "coordinator/pool/pool.h"
#include "coordinator/profile/recording/recording.h"

enum output_format {
  FORMAT_STORED,
  FORMAT_FDATA,
  FORMAT_PREAGGREGATED,
};

struct conversion {
  enum output_format format;
  const char *image_path;
  const char *output_path;
  struct pool_client *workers;
};

// Profiles of other builds of the image are carried over to it. Warnings are added to `profile`.
bool convert_profile(struct profile *profile, const struct conversion *conversion,
                     struct error *error);
