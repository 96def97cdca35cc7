// The manifest: what a batch is asked to do. docs/manifest.md describes each key.
#pragma once

#include "common/base/digest.h"
#include "common/model/recipe.h"
#include "coordinator/manifest/globs.h"
#include "coordinator/manifest/trials.h"

enum {
  MANIFEST_SIZE_LIMIT = 16 << 20,
  DEFAULT_LEAST_GAIN = 100000,
};

// Settings for the images that match one of the patterns.
struct override {
  text_vector images;
  bool exclude;
  text_vector skip_functions; // Symbols, and addresses that start with "0x".
  switch_set switches;
  switch_set given_switches; // Which bits of `switches` count.
};

// One of an override's `images`.
struct override_pattern {
  const char *written;
  const char *glob; // Without needless slashes and dots. Empty for the whole root.
  size_t override;
};

// Paths are absolute and free of links, but for `images` and `profiles`, which are as written.
struct manifest {
  const char *name;     // For messages.
  struct digest digest; // Of its text.
  const char *folder;   // What relative paths start from.
  const char *root;
  text_vector images;
  text_vector profiles;
  uint64_t half_life; // Of dated profiles, in seconds. Zero if they do not fade.
  const char *output;
  const char *report;
  const char *state;
  const char *debug_output;
  const char *cache;
  uint64_t cache_megabytes;
  enum mode mode;
  uint64_t seed;
  switch_set switches; // As given, whether or not the mode has a use for them.
  VECTOR(struct override) overrides;
  VECTOR(struct override_pattern) override_patterns; // Of them all, in order.
  glob_index override_index;
#define X(key, moment) text_vector key;
  TRIALS(X)
#undef X
  bool require_check;
  bool chroot;
  uint64_t timeout_seconds;
  uint64_t measure_seconds; // For each race.
  const char *version_suffix;
  uint64_t least_gain;       // For a package or layer, in taken branches.
  text_vector architectures; // That clients have. Empty if they are to be inferred.
  bool repository;
  const char *sign; // A command like gpg, or NULL.
  uint64_t keep_nights;
};

// Everything lives in `arena`. A message names the file, the key or the line, and the mend.
bool manifest_load(const char *path, struct arena *arena, struct manifest *manifest,
                   struct error *error);
// For text that was read earlier from `path`.
bool manifest_parse(const char *path, struct bytes text, struct arena *arena,
                    struct manifest *manifest, struct error *error);
