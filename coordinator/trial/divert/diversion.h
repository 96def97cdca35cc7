// Shows commands a collage where bfarm may not mount, as in a container. Each system call that
// takes a path stops in the supervisor, which resolves the path itself and gives the kernel the
// real one. So /proc, /dev and all volumes are the real ones, and no file is moved or replaced.
// It needs no privileges. It is a view for commands that mean well, and confines nothing.
#pragma once

#include "coordinator/files/collage.h"

struct substitute {
  const char *real; // The original.
  const char *file;
};

struct diversion {
  struct collage collage;
  VECTOR(struct substitute) substitutes; // Sorted.
  const char *stage;                     // An empty folder that all users can pass through.
  // A folder in which a substitute's name is opened whenever a command opens it. The file itself
  // would not tell, since it may have to be copied for a command that only asks for its status.
  const char *opened;
  const char *short_root; // A link to the root, as a socket's path must be short. May be NULL.
};
