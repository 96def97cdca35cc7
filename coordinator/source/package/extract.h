// Takes the programs and libraries out of a package of any format, as its files go by. Each is
// written at its path under a new folder, in which no link is ever made.
#pragma once

#include <sys/types.h>

#include "coordinator/source/package/package.h"

enum {
  PACKAGE_BLOCK_SIZE = 64 << 10,
};

// Start one with `tree` and `arena` set.
struct extraction {
  const char *tree;
  struct arena *arena; // For the contents.
  struct package_contents contents;
  uint64_t total_size;
};

struct packed_file {
  const char *name; // As the archive has it.
  uint64_t size;
  mode_t mode;
  const char *same_as; // The earlier file that it is a hard link to, or NULL.
  // Puts the next `size` bytes at `room`, or fewer at the end.
  bool (*read)(void *context, uint8_t *room, size_t size, struct bytes *bytes, struct error *error);
  void *context;
};

// Sets `*taken` if the file was read to its end and written. Most are not.
bool extract_file(struct extraction *extraction, const struct packed_file *file, bool *taken,
                  struct error *error);

// A name in an archive without its leading "./". NULL if it would lead out of the root.
const char *packed_path(struct arena *arena, const char *name);
