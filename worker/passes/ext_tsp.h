// Block layout as an extended travelling-salesman problem (Newell and Pupyrev, "Improved basic
// block reordering", 2020). A layout scores for each edge that falls through, and a little for
// each short jump. Chains are merged greedily by the gain in score, and a chain may be cut open to
// take another in, which undoes an early choice.
#pragma once

#include "worker/passes/chains.h"

// Joins the chains whose blocks have counts. False, with nothing done, if there are too many.
bool join_by_score(struct chains *chains);
