// The images of a batch, from the file that was found to the variant that is published.
#pragma once

#include "coordinator/batch/state.h"

// `file` names the image in `tree`. It is `input` itself, unless that is a package.
struct item *add_image(struct batch *batch, const struct input_file *input, const char *tree,
                       const struct input_file *file);
void add_loose_image(struct batch *batch, const struct input_file *input);

// Makes each image's variant by the lineup's request. Those that need not wait for a trial or for
// their package are published at once.
void rewrite_images(struct batch *batch);
bool image_waits(const struct batch *batch, const struct item *image);

// Brings the outcomes up to date with the candidates, which trials may have changed.
void take_outcome(struct item *image);
void take_outcomes(struct batch *batch);

// Publishes what the image has to publish by itself, and announces it. Any thread may call.
void finish_image(struct batch *batch, struct item *image);
