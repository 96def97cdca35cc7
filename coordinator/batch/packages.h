// Packages in a batch. Their programs and libraries join the batch's images, and stay staged until
// the package is put together again.
#pragma once

#include "coordinator/batch/state.h"

// Adds the members of `batch->packages` to `batch->images`, which must not grow afterwards.
void unpack_packages(struct batch *batch);

// Makes and publishes each package that has a rewritten member.
void repack_packages(struct batch *batch);
