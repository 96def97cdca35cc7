// A tree that is put together from several: a root, a layer whose files hide the root's, and
// folders that are grafted on. Nothing here allocates, so a forked child may use it.
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "common/base/vector.h"

struct graft {
  const char *path;
  const char *source;
};

// The layer has no folder where the root has a link.
struct collage {
  const char *root;
  const char *layer;           // May be NULL.
  VECTOR(struct graft) grafts; // A later one hides an earlier.
  bool root_is_copy;           // So bfarm may make mount points in it.
};

struct spot {
  char path[PATH_MAX]; // In the collage. Absolute, and free of links.
  char real[PATH_MAX];
  struct stat status; // Zeroed if nothing is there.
  bool is_laid;       // It is the layer's. A folder that both have is the root's.
  bool met_layer;     // It is, or a step on the way to it was.
  bool is_in_proc;    // Links there mean something else to each process, so none was followed.
};

// For a spot whose `path` is set, and has no link among its folders.
bool collage_look(const struct collage *collage, struct spot *spot);

// Follows links as the kernel would after chroot(top), the last one only if `follows`. Only the
// last component may be missing. Fails with errno set.
bool collage_locate(const struct collage *collage, const char *top, const char *path, bool follows,
                    struct spot *spot);

// Where a real path appears. False if nowhere.
bool collage_path_of(const struct collage *collage, const char *real, char path[PATH_MAX]);

// Fails with errno set if the result is too long.
bool path_format(char path[PATH_MAX], const char *format, ...)
    __attribute__((format(printf, 2, 3)));
