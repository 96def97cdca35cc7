// "measure": each command is timed with the outputs that it opens, against their originals. While
// it is clearly slower, the outputs to blame are held back. No variant is ever remade, so timing
// has no say in an output's bytes.
#pragma once

#include "coordinator/trial/lineup.h"

// Holds back the outputs that an earlier run found slower. Called before other trials, it spares
// them a second run.
void recall_slow_outputs(struct lineup *lineup);
