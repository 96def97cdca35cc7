// Turns the sum of some profiles into one that needs none of their builds any more.
#pragma once

#include "coordinator/pool/pool.h"
#include "coordinator/profile/recording/recording.h"

// Gives each recording whose build was found the outlines that it lacks.
bool add_outlines(struct profile *profile, struct pool_client *workers, struct error *error);

// By atomic rename. Fails if a recording is still by symbols.
bool store_profile(const struct profile *profile, const char *path, struct error *error);
