// Results of the pipeline, stored under a digest of all that decides them (see schemas/state.md).
// Entries appear by rename and are checked when read, so runs may share a cache without locks, and
// trouble with it only ever means that an image is rewritten again. Any thread may call.
#pragma once

#include "coordinator/store/result.h"

struct cache {
  const char *folder;
  uint64_t capacity; // In bytes. Zero turns the cache off.
  bool is_private;   // New entries are, whatever the modes of their inputs.
};

// The files of a rewritten image, as descriptors. The output is stored as its difference from the
// input, of which it is mostly a copy.
struct cached_files {
  int input;
  int output;
  int debug_output; // Used if the result says that it was written.
  unsigned threads; // To compress them on. Zero means one.
};

// Gets the result alone, into `arena`. False if there is no sound entry.
bool cache_find(const struct cache *cache, struct digest key, struct arena *arena,
                struct image_result *result);

// Fills the empty output files. On failure they hold rubbish.
bool cache_restore(const struct cache *cache, struct digest key, const struct cached_files *files);

// Results that depend on luck, such as failures and workers' crashes, are left out.
bool cache_store(const struct cache *cache, struct digest key, const struct image_result *result,
                 const struct cached_files *files, struct error *error);

// Removes the entries that have been unused for longest, until the rest fit.
void cache_trim(const struct cache *cache);
