// Packages that were built from one source depend on each other: twins move together, and a debug
// package follows the one that it serves. So a divided batch gives a whole family to one part.
#pragma once

#include "coordinator/batch/package.h"

// Reads the heads of all of the pool's packages, finds their twins and their last releases, and
// adds this part's share to the batch.
void take_families(struct batch *batch);
