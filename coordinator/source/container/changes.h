// What a layer's headers say, and what the new layer takes over from them.
#pragma once

#include "common/wire/record.h"
#include "coordinator/source/container/layer.h"

struct extended_attribute {
  const char *name;
  struct bytes value;
};

struct file_header {
  const char *path;
  uint32_t mode; // With its type.
  uint32_t user;
  uint32_t group;
  const char *user_name;
  const char *group_name;
  uint64_t seconds; // Signed.
  uint32_t nanoseconds;
  VECTOR(struct extended_attribute) attributes;
};

// Those of a container's images and of the folders above them, sorted by path. These are the
// `notes` of its struct packed_system.
struct kept_headers {
  VECTOR(struct file_header) headers;
};
extern const struct record_type kept_headers_type;

// Adds the image's names and the folders above them, as paths inside the system in `folder`.
void add_ways_to(const struct packed_image *image, const char *folder, struct arena *arena,
                 text_vector *paths);

// One entry of a layer.
struct change {
  struct file_header header;
  uint64_t size;
  const char *target;  // Of a symbolic link.
  const char *same_as; // The path that it is a hard link to.
  bool is_inimitable;  // The new layer could not give a file the same attributes.
};
typedef VECTOR(struct change) change_vector;

// What is left for all layers of an archive.
struct change_budget {
  uint64_t bytes;
  uint64_t header_bytes;
};
struct change_budget change_budget_for(const struct bundle *bundle);

// Checks the layer's digests too. The changes live in the bundle's arena.
bool read_changes(struct bundle *bundle, const struct layer *layer, struct change_budget *budget,
                  change_vector *changes, struct error *error);

// Leaves the size unset.
void fill_entry(const struct file_header *header, struct archive_entry *entry);
