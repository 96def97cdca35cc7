// Keeps the packages of the latest run unpacked, so that the next one need not unpack them again.
// What is kept is checked against its digests before each use. See schemas/state.md.
#pragma once

#include "common/base/digest.h"
#include "common/base/texts.h"
#include "coordinator/source/package/package.h"
#include "coordinator/store/site.h"

struct shelf {
  const char *folder;
  const char *layer_home;  // Beside it, for what is made of its whole trees.
  struct digest own_build; // Another build may list a package differently.
  bool is_whole;           // See struct extraction.
};

struct shelved_package {
  const char *name; // On the shelf.
  const char *tree;
  struct package_contents contents;
};

// For a run that has its turn.
bool shelf_open(struct shelf *shelf, const struct site *site, struct arena *arena,
                struct error *error);

struct package_file {
  const struct package_format *format;
  const char *name; // Under the root.
  const char *path; // Absolute.
  struct digest digest;
};

// Unpacks the package unless it is there. Any thread may call, for a package of its own.
bool shelf_take(const struct shelf *shelf, const struct package_file *package, struct arena *arena,
                struct shelved_package *shelved, struct error *error);

// Removes all but the named packages, and the shelves of other divisions of the batch.
void shelf_tidy(const struct shelf *shelf, text_vector *names);
