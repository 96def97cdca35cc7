// Chooses the packages that a package manager would install in the commands' root.
#pragma once

#include "coordinator/batch/installed.h"

// The newest version of each that the root can run, in the order of their names.
unpacked_vector choose_newest(struct batch *batch, const unpacked_vector *packages);
