// Runs many blocking tasks on a few threads, within a memory budget.
// The largest start first, so that none is left to run alone at the end. While the next large one
// has to wait for memory, the smallest fill the idle threads.
#pragma once

#include "coordinator/image/workshop.h"

struct scheduled {
  uint64_t memory; // An estimate, in bytes.
  const char *name;
  size_t index;
};

struct schedule {
  const char *step; // For the progress line.
  void (*run)(void *context, size_t index);
  void *context;
  VECTOR(struct scheduled) tasks;
};

// Tasks get their indices in the order of these calls.
void schedule_add(struct schedule *schedule, const char *name, uint64_t memory,
                  struct arena *arena);

// Returns when all have run, or when the batch is cancelled and those begun have ended.
void schedule_run(const struct workshop *workshop, struct schedule *schedule);

// A share of the memory that this process may use.
uint64_t default_memory_budget(void);
