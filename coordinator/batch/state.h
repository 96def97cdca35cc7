// A running batch, as its steps share it.
#pragma once

#include <pthread.h>

#include "coordinator/batch/batch.h"
#include "coordinator/batch/find.h"
#include "coordinator/cache/cache.h"
#include "coordinator/output/workspace.h"
#include "coordinator/report/report.h"

// One image. During a pass it belongs to the thread that works on it. What it points to lives in
// the batch's arena.
struct item {
  struct input input;
  const char *root; // The tree that it lies in.
  struct outcome outcome;
  struct digest key; // Of all that decides the output.
  // Finished files in the workspace, until they are published.
  const char *staged;
  const char *staged_debug;
};

struct batch {
  struct batch_request request;
  const struct manifest *manifest;
  struct cache cache;
  struct digest own_build;
  struct workspace workspace;
  struct publisher *publisher;
  VECTOR(struct item) images; // By path.
  _Atomic uint64_t retries;
  atomic_bool cache_complained;

  pthread_mutex_t lock; // For what follows, and for the observer.
  struct arena arena;
  struct run_record record;
};

// What to make of each image.
struct pass {
  enum mode mode;
  struct profiles *profiles; // In MODE_OPTIMIZE.
  bool hold;                 // Leave outputs staged, for commands to try.
};

bool batch_cancelled(const struct batch *batch);

// These may be called from any thread.
void batch_say(struct batch *batch, enum severity severity, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void batch_progress(struct batch *batch, const struct progress *progress);
const char *batch_keep_text(struct batch *batch, const char *text);
// Warnings about the whole batch, and about one image, go into the report too.
void batch_warn(struct batch *batch, const char *warning);
void batch_warn_about(struct batch *batch, struct item *item, const char *warning);

// Records that the image has no output, and drops any that was staged.
void item_settle(struct batch *batch, struct item *item, enum image_status status,
                 const char *reason);
void item_unstage(struct item *item);
