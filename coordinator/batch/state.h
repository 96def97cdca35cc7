// A running batch, as its steps share it.
#pragma once

#include <pthread.h>

#include "coordinator/batch/batch.h"
#include "coordinator/batch/find.h"
#include "coordinator/report/report.h"
#include "coordinator/source/deb/deb.h"
#include "coordinator/store/cache.h"
#include "coordinator/store/sweep.h"
#include "coordinator/store/workspace.h"

#define CHANGED_REASON "it changed while bfarm was reading it; run the batch again"
#define EXCLUDED_REASON "the manifest excludes it"

// One image or package. During a pass it belongs to the thread that works on it. What it points to
// lives in the batch's arena.
struct item {
  struct input input;
  const char *root; // The tree that it lies in.
  struct outcome outcome;
  struct input_version version;                // Of the input, as it was read.
  const struct input_version *package_version; // Of the package that it is in.
  struct digest key;                           // Of all that decides the output.
  // Finished files in the workspace, until they are published.
  const char *staged;
  const char *staged_debug;
  text_vector installed; // The paths under the manifest's root at which commands see the output.
  const char *condemned; // Why no pass may rewrite it again, or NULL.
  bool failed_check;     // It was "check" that condemned it.
  bool is_damaged;       // It failed for what it is, and will fail again.
  // What to report if training gives it no profile.
  enum image_status untrained_status;
  const char *untrained_reason;
};

struct package {
  struct item item;
  struct deb_contents contents;
  VECTOR(struct item) unpacked; // Its images, until they join the batch's,
  size_t first_member;          // where they follow one another from here.
};

struct batch {
  struct batch_request request;
  const struct manifest *manifest;
  struct cache cache;
  struct digest own_build;
  struct workspace workspace;
  struct site site;
  bool has_turn; // No other run is in the way, and the site's receipts are read.
  bool has_swept;
  VECTOR(struct item) images;
  VECTOR(struct package) packages;
  _Atomic uint64_t retries;
  atomic_bool cache_complained;
  atomic_size_t image_warnings;

  pthread_mutex_t lock; // For what follows, and for the observer.
  struct arena arena;
  struct run_record record;
  struct sweep sweep;
};

// What to make of each image.
struct pass {
  enum mode mode;
  struct profiles *profiles; // If its recipe uses them.
  bool hold;                 // Leave outputs staged, for commands to try.
  bool results_only;         // Do not fetch cached outputs: they may never be needed.
  address_vector excluded;   // Functions to leave out for one try, whose result is not cached.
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
