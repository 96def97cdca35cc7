// A new version of one package can keep others from being installed. Such a release is not made.
#pragma once

#include "coordinator/batch/package.h"

// Rules out the members of packages that lack a twin, or that another package would not stand
// beside. The evidence is the pool, and the database of the root or else of this machine.
void bar_uninstallable(struct batch *batch);
