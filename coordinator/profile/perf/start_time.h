// When a perf.data was recorded, without reading its samples.
#pragma once

#include <stdint.h>

// What perf_data_read() gives as the profile's time, or zero.
uint64_t perf_start_time(int descriptor);
