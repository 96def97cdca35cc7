// The packages of a batch, whatever their format. Their programs and libraries join the batch's
// images, and those variants wait until the package is rebuilt.
#pragma once

#include "coordinator/batch/state.h"

void add_package(struct batch *batch, const struct input_file *input);

// Adds the images in all packages to the batch.
bool unpack_packages(struct batch *batch);

// Rebuilds and publishes each package that has a rewritten image.
void rebuild_packages(struct batch *batch);
