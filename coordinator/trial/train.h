// Why "train" gave an image no profile. The merge of a divided batch knows them by these texts.
#pragma once

#define NOT_RUN_REASON "training did not run it"
#define NOT_INSTALLED_REASON "training cannot run it, since it is not installed in the root"
#define IDLE_TRAINING_REASON                                                                       \
  "\"train\" ran none of the images; its commands must run them by their paths under \"root\", "   \
  "which $BFARM_ROOT names, and pass $BFARM_PROFILE_DIR on"
