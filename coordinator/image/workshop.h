// What the threads that make a batch's variants share.
#pragma once

#include "coordinator/image/new_glibc.h"
#include "coordinator/pool/pool.h"
#include "coordinator/report/messenger.h"
#include "coordinator/store/cache.h"
#include "coordinator/store/workspace.h"

struct workshop {
  struct messenger *messenger;
  struct arena *arena; // It has a lock. Variants live in it.
  struct pool_client *workers;
  unsigned jobs;          // How many workers there are.
  uint64_t memory_budget; // In bytes, for the images in flight. A larger image runs alone.
  const char *root;       // Where separate debug files are looked for.
  struct workspace workspace;
  struct cache cache;
  struct digest own_build; // Of the running executable: another build may write other bytes.

  struct searched_trees searched_trees;
  _Atomic uint64_t retries;
  atomic_bool has_cache_complained;
};
