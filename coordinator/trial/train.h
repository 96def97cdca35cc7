// Why "train" gave an image no profile. The merge of a divided batch knows them by these texts.
#pragma once

#define NOT_RUN_REASON "training did not run it"
#define NOT_INSTALLED_REASON                                                                       \
  "training cannot run it, since it is for another architecture, or another file takes its place"
#define IDLE_TRAINING_REASON                                                                       \
  "\"train\" ran none of the images; its commands must run them by their paths under \"root\", "   \
  "which $BFARM_ROOT names, or by their usual paths if they are in packages, and pass "            \
  "$BFARM_PROFILE_DIR on"
