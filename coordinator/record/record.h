// Samples the whole machine for a while, and makes a profile that needs nothing of this machine any
// more: samples in bfarm's outputs are led back to their originals, and all have fingerprints.
#pragma once

#include "common/base/error.h"
#include "coordinator/profile/recording/recording.h"

struct record_request {
  uint64_t seconds;
  uint64_t frequency;
  const char *root; // One more tree to look for files in, or NULL.
};

// It forks, so call it before any thread is started. None is left when it returns. The caller frees
// `profile` in any case.
bool record_machine(const struct record_request *request, struct profile *profile,
                    struct error *error);
