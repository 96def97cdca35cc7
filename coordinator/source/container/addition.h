// Writes the layer that holds a container's outputs.
#pragma once

#include "coordinator/source/container/catalog.h"
#include "coordinator/source/package/package.h"

// The scratch file, in which all that the archive gains lies end to end.
struct spool {
  int descriptor;
  uint64_t size;
};

struct new_layer {
  int filter;      // libarchive's code for its compression.
  uint64_t offset; // In the spool.
  uint64_t size;
  const char *digest;
  const char *diff_id;
};

bool spool_append(struct spool *spool, struct bytes bytes, struct error *error);

bool has_replacements(const struct package_contents *contents, const struct packed_system *system);

// `layer->filter` is given, and this sets the rest.
bool write_layer(const struct package_contents *contents, const struct packed_system *system,
                 struct spool *spool, struct arena *arena, struct new_layer *layer,
                 struct error *error);

// Sets up a writer of the tar format that Go reads best.
bool begin_pax(struct archive *tar);
// Fails with the cause of the last call's failure.
bool cannot_write(struct archive *archive, struct error *error);
