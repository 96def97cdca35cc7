// Distributions split a JDK into several packages, and only one holds the sums of all their images
// (common/elf/jdk_sums.h).
#pragma once

#include "coordinator/batch/state.h"

// Refuses the images that any unpacked package of the batch has such sums for.
void refuse_parts_of_summed_jdks(struct batch *batch);
