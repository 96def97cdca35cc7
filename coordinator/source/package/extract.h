// Takes the programs and libraries out of a package of any format, as its files go by, or else all
// of its files. Each is written at its path under a new folder. Symbolic links are made last, so
// that nothing is ever written through one.
#pragma once

#include <sys/types.h>

#include "common/base/digest.h"
#include "coordinator/source/package/package.h"

enum {
  PACKAGE_BLOCK_SIZE = 64 << 10,
};

struct extracted_file {
  const char *path;
  struct digest digest;
};

struct pending_link {
  const char *path;
  const char *target;
};

// Start one with `tree`, `arena` and `is_whole` set.
struct extraction {
  const char *tree;
  struct arena *arena; // For the contents and the lists.
  // Commands are to run on the tree. So it gets all files, folders and links, with their times, and
  // with their owners if bfarm may give files away. It never gets set-id bits or devices.
  bool is_whole;
  // Where a package that bfarm wrote holds originals too, those are taken unless this is set.
  bool wants_outputs;
  struct package_contents contents;
  VECTOR(struct extracted_file) files;
  VECTOR(struct pending_link) links, hard_links;
  uint64_t total_size;
  uint64_t entry_count;
};

struct packed_file {
  const char *name; // As the archive has it.
  uint64_t size;
  mode_t mode; // With its type.
  uid_t user;
  gid_t group;
  time_t modified;
  const char *target;  // Of a symbolic link.
  const char *same_as; // The earlier file that it is a hard link to, or NULL.
  // Puts the next `size` bytes at `room`, or fewer at the end.
  bool (*read)(void *context, uint8_t *room, size_t size, struct bytes *bytes, struct error *error);
  void *context;
};

// Sets `*taken` if an output may be made from the file, which was then read to its end. Most files
// are not taken.
bool extract_file(struct extraction *extraction, const struct packed_file *file, bool *taken,
                  struct error *error);
// Follows the last file.
bool extraction_finish(struct extraction *extraction, struct error *error);

// A name in an archive without its leading "./". NULL if it would lead out of the root.
const char *packed_path(struct arena *arena, const char *name);
