#pragma once

#include "common/profile/counts_header.h"

// Maps the counts file of `front` in `folder` over the counters, and creates it first if need be.
// On any trouble the counters stay private, and the program runs on.
void share_counters(const char *folder, const struct counts_header *front, void *counters,
                    uint64_t size);
