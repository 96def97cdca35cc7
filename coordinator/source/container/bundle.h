// The outer tar archive of a container image, as a set of files that can be read in any order. It
// can be changed in memory, and then written anew.
#pragma once

#include <archive.h>
#include <jansson.h>

#include "common/base/error.h"
#include "common/base/table.h"

#define DAMAGED_IMAGE "the image archive is damaged: "
#define LAYOUT_NAME "oci-layout"
#define INDEX_NAME "index.json"
#define LISTING_NAME "manifest.json" // Docker's list of images.
#define TAGS_NAME "repositories"

enum {
  TAR_BLOCK_SIZE = 512,
};

struct bundled_file {
  const char *name;
  const char *link; // The name that it stands for, if it is a link of either kind.
  bool is_regular;
  // Where its headers start, and its content. An added file has only the latter, in the scratch
  // file.
  uint64_t header_offset;
  uint64_t offset;
  uint64_t size;
  bool is_added;
  bool is_dropped;
  bool is_verified;
  json_t *document; // Once it has been read as one. It belongs to the bundle.
};

struct bundle {
  struct arena arena;
  int descriptor;
  uint64_t size;
  VECTOR(struct bundled_file *) files; // In the archive's order.
  struct table names;
  json_t *documents;
  uint64_t document_bytes;
};

// If this fails, the files before the damage are listed. Call bundle_close() either way.
bool bundle_open(struct bundle *bundle, const char *path, struct error *error);
void bundle_close(struct bundle *bundle);

// The regular file that has this name or that a link of this name leads to, or NULL.
struct bundled_file *bundle_find(struct bundle *bundle, const char *name);
// "blobs/sha256/HEX"
const char *blob_name(const char *digest, struct arena *arena);
// The digest that a file's name promises, or NULL.
const char *digest_in_name(const char *name, struct arena *arena);

// Compares its content with the digest in its name, if there is one.
bool bundle_verify(struct bundle *bundle, struct bundled_file *file, struct error *error);
bool bundle_read(struct bundle *bundle, const struct bundled_file *file, struct bytes *content,
                 struct error *error);
// Verifies the file, and sets its `document`.
bool bundle_parse(struct bundle *bundle, struct bundled_file *file, struct error *error);
// The value then lasts as long as the bundle.
json_t *bundle_keep(struct bundle *bundle, json_t *value);

// It takes the place of any other file of its name.
struct bundled_file *bundle_add(struct bundle *bundle, struct bundled_file file);

// Why the last call on `archive` failed.
const char *tar_trouble(struct archive *archive);
