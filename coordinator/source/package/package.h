// What a format of packages must provide: how to recognize one, list its images, and rebuild it
// with their outputs in their places. formats.c in the folder above has a row for each.
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"
#include "common/base/vector.h"

struct packed_image {
  const char *path;
  text_vector hard_links;
  uint64_t size;
  const char *replacement; // For rebuilding: a file, or NULL to keep the original.
};

struct package_contents {
  const char *version;
  VECTOR(struct packed_image) images; // In the archive's order.
};

struct package_release {
  const char *path;
  const char *version;
};

struct extraction;

struct package_format {
  const char *name; // For messages: "a Debian package".
  // `start` is the first 64 bytes of the file.
  bool (*recognize)(const char *path, struct bytes start);
  // Hands each of the package's files to extract.h, and sets the contents' version.
  bool (*list)(const char *package, struct extraction *extraction, struct error *error);
  // What the rebuilt package is called. It must sort above the original.
  struct package_release (*name_release)(const char *path, const struct package_contents *contents,
                                         const char *version_suffix, struct arena *arena);
  // The same contents must give the same bytes, whoever rebuilds, and whenever. `output` and
  // `scratch` are empty files.
  bool (*rebuild)(const char *package, const struct package_contents *contents,
                  const char *version_suffix, int output, int scratch, struct error *error);
};
