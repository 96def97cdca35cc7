// Spreads a stretch of one process's work over a few threads, which last for one call.
// With one thread, or if no other can be started, all is done in order on the caller's.
#pragma once

#include <stddef.h>

#include "common/base/error.h"

#define MOST_LANES 8

// Items 0 to `count` - 1 are begun in order. `lane` is below MOST_LANES, and no two items that are
// under way share one, so it may choose an arena or a buffer.
struct parallel_work {
  size_t count;
  void *context;
  bool (*run)(void *context, size_t item, unsigned lane, struct error *error);
  // Follows `run` on the same lane, for one item at a time and in their order. May be NULL.
  bool (*gather)(void *context, size_t item, unsigned lane, struct error *error);
};

// After a failure no further item is begun. The error is that of the first item that failed.
bool parallel_run(unsigned threads, const struct parallel_work *work, struct error *error);

// The same for unlike steps that do not depend on one another. The list ends with NULL.
typedef bool parallel_step(void *context, struct error *error);
bool parallel_steps(unsigned threads, parallel_step *const *steps, void *context,
                    struct error *error);
