// The parts of a perf.data file around its records: the events before, and the features after.
#pragma once

#include "coordinator/profile/perf/events.h"

#define PIPE_HEADER_SIZE 16
#define PERF_MAGIC "PERFILE2"
// The time of day at which recording began. perf writes it only with `--clockid`.
#define FEATURE_CLOCK_DATA 29

struct perf_header {
  uint64_t data_start;
  uint64_t data_end;
  bool is_unfinished;     // perf did not live to write its end, or the file was cut.
  bool is_folder;         // `--threads`: most records are in files beside this one.
  struct bytes build_ids; // Records of type RECORD_BUILD_ID, but with any number for their type.
  uint64_t time;          // In seconds since 1970, or zero.
};

// In seconds since 1970, or zero if it cannot be read.
uint64_t time_of_clock_data(struct bytes feature);

// In pipe mode there is nothing but records, and events and build-ids are among them.
bool perf_header_read(int descriptor, struct arena *arena, struct perf_header *header,
                      struct events *events, struct error *error);
