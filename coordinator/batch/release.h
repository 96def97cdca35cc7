// Gives packages their new versions, rebuilds them and puts them into the output. In a repository,
// other bytes always get a higher version.
#pragma once

#include "coordinator/batch/package.h"

// The first release of an original has the number 1.
struct package_release name_release(const struct batch *batch, const struct package *package,
                                    uint64_t number, struct arena *arena);

// Releases each package whose images have replacements, with its twins. In a repository, a package
// that clients have, and that has none any more is released with its original files, so that
// clients follow. Debug packages come last, as they name the new versions of the others.
void release_packages(struct batch *batch);
