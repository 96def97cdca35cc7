// Counts from plain samples, which say where time went but not how control got there.
#pragma once

#include "worker/counts/network.h"

// Sets the network's flows, in executions, to be multiplied by `counts->sample_weight`.
void measure_samples(struct network *network, const struct counts *counts);
