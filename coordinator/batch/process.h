// One image's way through a pass: its profile, the cache, the pipeline, and into the output.
#pragma once

#include "coordinator/batch/state.h"

// Sets the item's outcome afresh, whatever happens. Unless the pass holds it, a rewritten image is
// published.
void process_item(struct batch *batch, struct item *item, const struct pass *pass);

// Moves a rewritten item's staged files into the output. On failure the item has failed.
void publish_item(struct batch *batch, struct item *item);

// Tells the observer of its final outcome.
void announce_item(struct batch *batch, const struct item *item);

// process_item() for all images, several at a time.
void process_all(struct batch *batch, const struct pass *pass);
// The same for those that a pass with `results_only` found in the cache.
void process_unstaged(struct batch *batch, const struct pass *pass);
