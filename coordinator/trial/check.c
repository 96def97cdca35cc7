// "check": commands that must pass on the variants before any is published.
#include "coordinator/trial/check.h"

#include "coordinator/trial/bisect.h"
#include "coordinator/trial/kinds.h"

#define UNCHECKED_REASON "no check ran it, and the manifest has \"require_check\""

static void withhold_unchecked(struct lineup *lineup) {
  size_t count = 0;
  vector_each (each, &lineup->candidates) {
    struct candidate *candidate = *each;
    if (candidate->checked != CHECK_MISSED || !candidate_is_rewritten(candidate))
      continue;
    candidate->ruled_out = (struct ruling){STATUS_UNCHANGED, REASON_UNCHECKED, UNCHECKED_REASON};
    candidate->failed_trial = true;
    count++;
  }
  if (!count)
    return;
  lineup->changes++;
  say(lineup->workshop->messenger, SEVERITY_WARNING, "withholding %zu image%s that no check ran",
      count, count == 1 ? "" : "s");
}

void leave_unchecked(struct lineup *lineup) {
  vector_each (candidate, &lineup->candidates)
    (*candidate)->checked = CHECK_MISSED;
  if (lineup->manifest->require_check)
    withhold_unchecked(lineup);
}

// A command can depend on a file without opening it, so the last run is on just what is published.
static bool check_all(struct trial *trial, struct error *error) {
  struct lineup *lineup = trial->lineup;
  unsigned changes = 0;
  do {
    candidate_list opened;
    if (!run_until_passing(trial, &opened, error))
      return false;
    vector_each (candidate, &lineup->candidates)
      (*candidate)->checked = CHECK_MISSED;
    vector_each (candidate, &opened)
      (*candidate)->checked = CHECK_PASSED;
    changes = lineup->changes;
    if (lineup->manifest->require_check)
      withhold_unchecked(lineup);
  } while (lineup->changes != changes);
  return true;
}

bool check_trial(struct lineup *lineup, struct error *error) {
  struct trial trial;
  bool passed = trial_open(&trial, lineup, "check", lineup->manifest->check, error) &&
                check_all(&trial, error);
  trial_close(&trial);
  return passed;
}
