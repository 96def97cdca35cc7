// Runs a package manager's own tools, to write and sign the indexes of a night.
#pragma once

#include "coordinator/manifest/manifest.h"
#include "coordinator/report/messenger.h"
#include "coordinator/source/package/manager.h"

// Paths are absolute.
struct indexing {
  const struct manifest *manifest;
  struct messenger *messenger;
  const struct package_manager *manager;
  const char *packages; // A tree with a link to each package, at its path in the repository.
  const char *folder;   // For the indexes.
  const char *previous; // Last night's, or NULL.
  const char *log;      // A free name.
};

// A message ends with the last lines that the tools printed.
bool run_indexer(const struct indexing *indexing, struct error *error);
