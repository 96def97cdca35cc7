// Adds up the profiles that a query has found, with the older ones faded. Hosts may upload to its
// folders meanwhile, and a fold may replace their files. No lock is taken for that, so a folder may
// be read-only or on another machine.
#pragma once

#include "coordinator/profile/find.h"

// `files` gets those that were looked at, with what loading says of them, and lives in `arena`.
bool load_query(const struct profile_query *query, unsigned threads, struct arena *arena,
                profile_file_vector *files, struct profile *profile, struct error *error);
