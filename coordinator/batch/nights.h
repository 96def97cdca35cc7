// What a batch does for an output that is a repository.
#pragma once

#include "coordinator/batch/package.h"

// Once the batch has its turn. Fails if the output is a repository and the manifest says otherwise.
bool read_nights(struct batch *batch);

// Of all in the manifest that decides what is made of the package.
const char *settings_digest(struct batch *batch, const struct package *package);
// Packages that were rolled back stay as they are, while their inputs and settings do.
void hold_pinned_packages(struct batch *batch);

// The releases of the batch's own packages, new or not.
release_vector releases_of(struct batch *batch);

// Makes a night of `night.releases`, and of the earlier ones whose receipts the sweep spares.
// `inputs` are those of the whole batch.
bool switch_nights(struct batch *batch, struct night night, const input_file_vector *inputs);

// Has the sweep leave alone what any night that is kept lists.
void keep_listed_outputs(struct batch *batch);
