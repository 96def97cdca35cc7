// Runs a trial until it passes. When a command fails, it is first run on the originals, since the
// fault may not be bfarm's. Then bisection finds the image to blame, and in it the function, which
// is left out. An image with too many such functions is ruled out, and so is any that fails a
// command that is to be timed.
#pragma once

#include "coordinator/trial/trial.h"

// On success `*opened` lists the candidates that the passing round opened. Fails if the commands
// cannot be made to pass.
bool run_until_passing(struct trial *trial, candidate_list *opened, struct error *error);
