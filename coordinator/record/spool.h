// The folder in which recordings wait to be fetched. Many hosts may share one.
#pragma once

#include "common/base/error.h"
#include "coordinator/profile/recording/recording.h"

// Whether the folder can be written, or made. It changes nothing.
bool spool_check(const char *folder, struct error *error);

// Two that add and trim at once would each remove the other's profile, so they take turns where
// the file system has locks. Returns a descriptor to close afterwards, or -1.
int spool_lock(const char *folder);

// Stores the profile under a new name, and returns its path, or NULL. Names sort by time, and tell
// nothing of the host. Call it while the process has no other thread: it holds signals back, so
// that none leaves half a file.
const char *spool_add(const char *folder, const struct profile *profile, struct arena *arena,
                      struct error *error);

// Removes the oldest profiles that have names of that kind, until `kept` are left. `newest` stays
// whatever its name, since a clock may have been set back.
bool spool_trim(const char *folder, size_t kept, const char *newest, struct error *error);
