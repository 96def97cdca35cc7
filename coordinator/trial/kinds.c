#include "coordinator/trial/kinds.h"

bool has_trials(const struct manifest *manifest, enum moment moment) {
  bool has = false;
#define X(key, when) has |= moment == (when) && manifest->key.count;
  TRIALS(X)
#undef X
  return has;
}

bool run_trials(struct lineup *lineup, enum moment moment, struct error *error) {
#define X(key, when)                                                                               \
  if (moment == (when) && lineup->manifest->key.count && !key##_trial(lineup, error))              \
    return false;
  TRIALS(X)
#undef X
  return true;
}
