// "check": commands that must pass on the variants before any is published.
#include "coordinator/trial/bisect.h"
#include "coordinator/trial/kinds.h"

bool check_trial(struct lineup *lineup, struct error *error) {
  struct trial trial;
  candidate_list opened;
  bool passed = trial_open(&trial, lineup, "check", lineup->manifest->check, error) &&
                run_until_passing(&trial, &opened, error);
  if (passed) {
    vector_each (candidate, &lineup->candidates)
      (*candidate)->checked = CHECK_MISSED;
    vector_each (candidate, &opened)
      (*candidate)->checked = CHECK_PASSED;
  }
  trial_close(&trial);
  return passed;
}
