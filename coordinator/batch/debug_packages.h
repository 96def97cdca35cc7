// A debug file in one of the pool's packages serves the image with its build-id in another. When
// that image is released, the debug package comes out with the output's debug file in its place.
#pragma once

#include "coordinator/batch/package.h"

// Once all packages have their members.
void pair_debug_files(struct batch *batch);

// Sets the replacements of a package's debug files, once the packages that it serves are released.
// Returns the new versions of those.
tie_vector aim_at_debug_files(struct batch *batch, struct package *package);
