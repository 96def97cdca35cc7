// The two steps that a manifest's commands add to a batch. See docs/one-step.md.
#pragma once

#include "coordinator/batch/state.h"

// Instruments the images, runs "train" on them, and keeps the counts as one profile in the state
// folder. If the kept one is of the same images and commands, nothing is run. `*profile` is its
// path, or NULL if training ran none of this part's images.
bool train_images(struct batch *batch, const char **profile, struct error *error);

// Runs "check" on the outputs that `pass` has staged, and leaves out what makes it fail.
bool check_images(struct batch *batch, const struct pass *pass, struct error *error);
