// The kinds of profile: instrumentation, branch records, counts from another build, and samples.
#pragma once

#include "worker/counts/network.h"

// Each sets the network's flows from its own vectors of `counts`.
void measure_exact(struct network *network, const struct counts *counts);
void measure_branches(struct network *network, const struct counts *counts);
void measure_carried(struct network *network, const struct counts *counts);
// samples.c. Its flows are still to be multiplied by `counts->sample_weight`.
void measure_samples(struct network *network, const struct counts *counts);

// For each block, whether a record starts in it.
bool *blocks_with_records(const struct function *function, const count_vector *records);
