// Runs a stage's commands on the staged images until they pass. When one fails, it is first run on
// the originals, since the fault may not be bfarm's. Then bisection finds the image to blame, and
// in it the function, which is left out. An image with too many such functions is left out whole.
#pragma once

#include "coordinator/trial/stage.h"

// On success `*opened` lists the images that the passing run opened. Fails if the commands cannot
// be made to pass. `pass` is what the staged images were made by.
bool trial_run(struct stage *stage, const struct pass *pass, item_list *opened,
               struct error *error);
