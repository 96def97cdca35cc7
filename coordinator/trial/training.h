// The two steps that a manifest's commands add to a batch. See docs/one-step.md.
#pragma once

#include "coordinator/batch/state.h"

#define NOT_RUN_REASON "training did not run it"
#define NOT_INSTALLED_REASON "training cannot run it, since it is not installed in the root"
#define IDLE_TRAINING_REASON                                                                       \
  "\"train\" ran none of the images; its commands must run them by their paths under \"root\", "   \
  "which $BFARM_ROOT names, and pass $BFARM_PROFILE_DIR on"

struct training {
  const char *profile; // NULL if training ran none of this part's images.
  bool any_instrumented;
};

// Instruments the images, runs "train" on them, and keeps the counts as one profile in the state
// folder. If the kept one still applies, nothing is run.
bool train_images(struct batch *batch, struct training *training, struct error *error);

// Runs "check" on the outputs that `pass` has staged, and leaves out what makes it fail.
bool check_images(struct batch *batch, const struct pass *pass, struct error *error);
