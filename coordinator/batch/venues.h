// The places where a batch's commands run: each system that a package holds and that this machine
// can run, for its own files, and the manifest's root for all others. Each has a lineup of its own.
#pragma once

#include "coordinator/batch/state.h"
#include "coordinator/trial/kinds.h"

// As run_trials() on the batch's lineup, which gets the results. Where commands cannot be made to
// pass in one package's system, only that package fails, unless nothing else is left.
bool run_trials_everywhere(struct batch *batch, enum moment moment);
