// Runs many blocking tasks on a few threads, within a memory budget.
// The largest start first, so that none is left to run alone at the end. While the next large one
// has to wait for memory, the smallest fill the idle threads.
#pragma once

#include "coordinator/batch/state.h"

struct schedule {
  const char *step; // For the progress line.
  size_t count;
  void *context;
  uint64_t (*memory)(void *context, size_t task); // An estimate, in bytes.
  const char *(*name)(void *context, size_t task);
  void (*run)(void *context, size_t task);
};

// Returns when all have run, or when the batch is cancelled and those begun have ended.
void schedule_run(struct batch *batch, const struct schedule *schedule);

// A share of the memory that this process may use.
uint64_t default_memory_budget(void);
