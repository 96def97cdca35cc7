// Counts from plain samples, which say where time went but not how control got there.
#pragma once

#include "worker/profile/network.h"

// Sets the network's flows, in executions, and clears `is_cold` for blocks that may well run.
void infer_from_samples(struct network *network, const struct counts *counts,
                        struct function *function);
