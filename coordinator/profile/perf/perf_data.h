// perf.data, as `perf record` writes it to a file, a pipe or a folder, read in one pass.
#pragma once

#include "common/base/error.h"
#include "coordinator/profile/recording/recording.h"

// Whether a file that starts like this is perf's, though perhaps of a kind that cannot be read.
bool is_perf_data(struct bytes start);

// Adds a recording, by file offsets, for each file that has samples. A recording that was cut short
// gives what it holds, and a warning. Messages leave the path out.
bool perf_data_read(const char *path, int descriptor, struct profile *profile, struct error *error);
