// Publications that a part of a divided batch leaves to the merge. If no profile suits any of its
// images, a part cannot tell whether the profiles are for other parts or are the wrong ones, and
// then the earlier outputs must stay.
#pragma once

#include "coordinator/store/publisher.h"

// Moves the staged files into the state folder, and returns a name for them. NULL on failure.
const char *defer_publication(const struct site *site, const struct publication *publication,
                              struct arena *arena, struct error *error);

// What `part` has deferred under that name. It can be published any number of times.
bool deferred_read(const struct site *site, struct part part, const char *name, struct arena *arena,
                   struct publication *publication, struct error *error);

// Removes what earlier runs of the site's own part have deferred, and all of other divisions.
void deferred_clear(const struct site *site);
