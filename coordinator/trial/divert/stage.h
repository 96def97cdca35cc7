// The files that diverted commands really open and run. Variants lie in a closed folder under
// random names, so each that is used gets an entry here, which also tells what it stands for:
//
//   STAGE/HASH/file      A hard link, a copy, or a symbolic link to a file that needs neither.
//   STAGE/HASH/path      A symbolic link that holds its path in the collage.
//   STAGE/HASH/as/NAME   A link to run it by, since the kernel names a process after that.
//
// All fail with errno set.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct staging {
  const char *path;
  const char *source;
  bool is_closed; // Commands may be unable to reach the source.
  // The kernel opens a program's loader by itself. To give it another, the program is copied, and
  // the program header at this offset is aimed at the new name.
  const char *loader;
  off_t loader_header;
};

// Replaces `real` by the staged file's path. `name` is NULL unless it is to be run.
bool stage_file(const char *stage, const struct staging *staging, const char *name,
                char real[PATH_MAX]);

// The same for a variant.
bool stage_substitute(const char *stage, const char *path, const char *source, char real[PATH_MAX]);

// False if `real` is no staged file.
bool stage_path_of(const char *stage, const char *real, char path[PATH_MAX]);
