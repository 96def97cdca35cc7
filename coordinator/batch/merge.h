// Ends a batch that was run in parts as a single run would have ended it: with the same outputs
// removed, the same report and the same status.
#pragma once

#include "coordinator/batch/batch.h"

enum batch_status batch_merge(const struct manifest *manifest, uint64_t part_count,
                              struct observer observer);
