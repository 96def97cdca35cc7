// The containers that an archive describes. An OCI layout's index.json leads to them by way of
// further indexes and manifests, and Docker's manifest.json lists them. Docker 25 writes both.
#pragma once

#include "coordinator/source/container/bundle.h"

// Marks bfarm's layer in a configuration's history. The layer's digest follows.
#define OWN_LAYER_COMMENT "optimized programs and libraries in "

struct layer {
  struct bundled_file *file;
  const char *diff_id; // The digest of the uncompressed tar archive.
};

// One image for one platform, however many manifests and tags lead to it.
struct container {
  const struct bundled_file *config;
  const char *tag; // The first, or NULL.
  const char *platform;
  bool runs_here;
  // From the bottom up, without one that bfarm has put on top. The new layer replaces that.
  VECTOR(struct layer) layers;
  bool has_own_layer;
  struct layer own_layer;
};

struct catalog {
  struct bundle bundle;
  struct bundled_file *index;          // Or NULL.
  struct bundled_file *listing;        // Likewise.
  VECTOR(struct container) containers; // Those that are whole, and that bfarm serves.
  text_vector warnings;                // About the others.
};

// Call bundle_close() even if this fails.
bool catalog_read(struct catalog *catalog, const char *path, struct error *error);

// The container that has this configuration, or NULL.
struct container *container_with(const struct catalog *catalog, const struct bundled_file *config);
// The blob that a descriptor stands for, or NULL.
struct bundled_file *described_blob(struct bundle *bundle, const json_t *descriptor);
// The file that a string in Docker's list names, or NULL.
struct bundled_file *listed_file(struct bundle *bundle, const json_t *name);
// Which entry of the configuration's history tells of this layer as bfarm's, or SIZE_MAX.
size_t own_history_entry(const json_t *config, const char *diff_id);
