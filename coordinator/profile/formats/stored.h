// bfarm's own profile: the sum of any others, with the fingerprints that let it outlive its builds.
// schemas/stored-profile.md gives the format.
#pragma once

#include "common/base/error.h"
#include "coordinator/profile/recording/recording.h"

#define STORED_MAGIC "BFARMPRF"
#define STORED_VERSION 3
#define OLDEST_STORED_VERSION 2

// By atomic rename. The profile is settled. Fails if a recording is still by symbols.
bool store_profile(const struct profile *profile, const char *path, struct error *error);
bool stored_read(struct bytes bytes, struct profile *profile, struct error *error);
