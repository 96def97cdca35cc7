// A batch's steps for packages. Their images join the others as members, and go out inside them.
#pragma once

#include "coordinator/batch/state.h"

// To the pool, whichever part it will fall to.
void add_package(struct batch *batch, const struct input_file *input);
bool unpack_packages(struct batch *batch);
// Between the variants and their trials, so that those see what is to be published.
void choose_packages(struct batch *batch);
void rebuild_packages(struct batch *batch);
