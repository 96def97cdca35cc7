// Paths as text, and their resolution inside a tree that stands in for "/".
#pragma once

#include <sys/stat.h>

#include "common/base/error.h"
#include "common/base/texts.h"

enum {
  MOST_LINKS = 40, // Linux gives up after as many.
};

// `name` alone if it is absolute or `folder` is empty.
const char *path_join(struct arena *arena, const char *folder, const char *name);
// Everything before the last slash: "" if there is none, "/" if it comes first.
const char *path_folder(struct arena *arena, const char *path);
const char *path_name(const char *path);
// The parts between slashes, without the empty ones and ".".
text_vector path_components(struct arena *arena, const char *path);

// Those, joined: a relative path without needless slashes and dots.
const char *path_tidy(struct arena *arena, const char *path);
// The path joined to the current folder, or NULL with errno set.
const char *path_absolute(struct arena *arena, const char *path);
// What follows `folder` in `path`: "" if they are equal, NULL if `path` is not inside it.
const char *path_inside(const char *path, const char *folder);

// An absolute path with the links resolved in as much of it as exists.
const char *path_canonical(struct arena *arena, const char *absolute);

bool path_is_pattern(const char *path);

// The target of a symbolic link, or NULL with errno set.
const char *path_read_link(struct arena *arena, const char *path);

struct resolution {
  const char *path; // Relative to the root, with no link in it. Empty for the root itself.
  struct stat status;
  text_vector links; // The links passed that name the file itself, not a folder above it.
};

// Follows links as the kernel would after chroot(root). Fails with errno set.
bool path_resolve(struct arena *arena, const char *root, const char *path,
                  struct resolution *resolution);
