// Divides the time that the profiles recorded among a report's rows, and what lies outside them.
#pragma once

#include "coordinator/report/entries.h"

// Where the recorded time went. The shares add up to 1, or are all 0 if nothing was recorded.
enum time_use {
  TIME_OPTIMIZED,
  TIME_IN_OLD_CODE, // Of files with copies.
  TIME_WITHOUT_COPIES,
  TIME_OUTSIDE,
  TIME_IN_NO_FILE,
  TIME_USE_COUNT
};

struct outsider {
  const char *path;
  double heat;
};

struct time_shares {
  const char *whole; // What they are shares of, or NULL if nothing was recorded.
  bool has_samples;  // Nothing else sees the time of a file that cannot be instrumented.
  double of[TIME_USE_COUNT];
  VECTOR(struct outsider) outsiders; // Files that ran and are not in the batch.
};

// `head` has the members of the report before its images.
struct time_shares divide_time(report_entry_vector *entries, const json_t *head,
                               struct arena *arena);

// "12.3%". Never "0%" or "100%" for what is only nearly so.
const char *percent_text(double share, struct arena *arena);
// "+12%" or "-3%". `before` is not zero.
const char *growth_text(uint64_t before, uint64_t after, struct arena *arena);
