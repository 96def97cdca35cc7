// Distributions split a JDK into several packages, and only one holds the sums of all their images
// (coordinator/source/package/jdk_sums.h).
#pragma once

#include "coordinator/batch/state.h"

// Refuses the images that have such sums in their own tree, or in any unpacked package of the
// batch.
void refuse_parts_of_summed_jdks(struct batch *batch);
