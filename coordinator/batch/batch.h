// One manifest, from finding its images to writing its report.
// A batch keeps no global state and never changes folder, so a process may run several at once.
#pragma once

#include <stdatomic.h>

#include "coordinator/manifest/manifest.h"
#include "coordinator/pool/pool.h"
#include "coordinator/report/observer.h"
#include "coordinator/store/part.h"

// Zero means the default for each number.
struct batch_request {
  const struct manifest *manifest;
  struct pool_client *workers;
  struct observer observer;
  unsigned jobs;          // How many workers the pool has. Default: 1.
  uint64_t memory_budget; // In bytes, for the images in flight. A larger image runs alone.
  struct part part;       // Default: all of the manifest.
  bool retrain;           // Train and measure even if what was kept still applies.
  // To stop the batch from another thread, set this and then call pool_cancel(). May be NULL.
  const atomic_bool *cancelled;
};

// The first three are the exit statuses of `bfarm submit`.
enum batch_status {
  BATCH_DONE,
  BATCH_FAILED,    // An image failed, or the batch could not go on.
  BATCH_REJECTED,  // The manifest names no images, or no usable profiles.
  BATCH_CANCELLED, // What was published stays, and no report is written.
};

// Blocks until the end. All that is to be said goes to the observer.
enum batch_status batch_run(const struct batch_request *request);
// merge.c. Ends a batch that was run in parts as a single run would have ended it: with the same
// outputs removed, the same report and the same status.
enum batch_status batch_merge(const struct manifest *manifest, uint64_t part_count,
                              struct observer observer);

struct rollback_request {
  struct batch_request batch; // It needs no workers.
  uint64_t night;             // Zero for the one before.
  bool to_originals;
  bool resumes; // Instead, let later runs release what was rolled back.
};
// rollback.c
enum batch_status batch_roll_back(const struct rollback_request *request);
