// bfarm's own profile: the sum of any others, with the fingerprints that let it outlive its builds.
// schemas/stored-profile.md gives the format.
#pragma once

#include "common/base/error.h"
#include "coordinator/profile/recording/recording.h"

#define STORED_MAGIC "BFARMPRF"
#define STORED_VERSION 2

// The profile is settled, and has no recording by symbols.
bool stored_write(const struct profile *profile, struct buffer *out, struct error *error);
bool stored_read(struct bytes bytes, struct profile *profile, struct error *error);
