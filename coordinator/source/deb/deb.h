// Takes the programs and libraries out of a Debian package, and makes a new package with their
// outputs in their places. Everything else, order, owners, modes and times included, is carried
// over, so the result is the same whoever makes it, and whenever.
#pragma once

#include "common/base/error.h"
#include "common/base/vector.h"

struct deb_image {
  const char *path;
  text_vector hard_links;
  uint64_t size;
  const char *replacement; // For deb_repack(): a file, or NULL to keep the original.
};

struct deb_contents {
  const char *version;
  VECTOR(struct deb_image) images; // In the archive's order.
};

// Writes each image at its path under the new folder `tree`. Makes no links there.
bool deb_unpack(const char *package, const char *tree, struct arena *arena,
                struct deb_contents *contents, struct error *error);

// `output` and `scratch` are empty files.
bool deb_repack(const char *package, const struct deb_contents *contents,
                const char *version_suffix, int output, int scratch, struct error *error);

// "sed_4.9-1_amd64.deb" becomes "sed_4.9-1bfarm1_amd64.deb". Names of another form stay.
const char *deb_output_path(const char *path, const char *version_suffix, struct arena *arena);
