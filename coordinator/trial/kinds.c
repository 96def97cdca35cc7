#include "coordinator/trial/kinds.h"

#include "coordinator/trial/measure.h"

bool has_trials(const struct manifest *manifest, enum moment moment) {
  bool has = false;
#define X(key, when) has |= moment == (when) && manifest->key.count;
  TRIALS(X)
#undef X
  return has;
}

bool run_trials(struct lineup *lineup, enum moment moment, struct error *error) {
  const struct {
    bool (*run)(struct lineup *lineup, struct error *error);
    bool applies;
  } kinds[] = {
#define X(key, when) {key##_trial, moment == (when) && lineup->manifest->key.count},
      TRIALS(X)
#undef X
  };
  if (moment == BEFORE_PUBLISHING)
    recall_slow_outputs(lineup);
  // Each change leaves something out for good, so this ends.
  for (size_t turn = 0, satisfied = 0; satisfied < COUNT_OF(kinds); turn++) {
    size_t kind = turn % COUNT_OF(kinds);
    unsigned changes = lineup->changes;
    lineup->is_repeating = turn >= COUNT_OF(kinds);
    if (kinds[kind].applies && !kinds[kind].run(lineup, error))
      return false;
    satisfied = lineup->changes == changes ? satisfied + 1 : 1;
  }
  return true;
}
