// The kinds of trial. TRIALS in manifest/trials.h lists them.
#pragma once

#include "coordinator/trial/lineup.h"

// Each is called only if the manifest has commands for it. If it fails, nothing is published.
#define X(key, moment) bool key##_trial(struct lineup *lineup, struct error *error);
TRIALS(X)
#undef X

bool has_trials(const struct manifest *manifest, enum moment moment);
bool run_trials(struct lineup *lineup, enum moment moment, struct error *error);
