// The trees that this machine's processes have for their "/": the host's, and those of containers
// and chroots. A file of a process that has ended may still be found in one. None is held open.
#pragma once

#include "common/base/table.h"

struct root {
  const char *path;
  uint32_t process; // If it is reached through /proc. It is of use while that process lives.
};

// A zeroed list is empty.
struct roots {
  struct arena arena;
  VECTOR(struct root) list;
  struct table members; // By a root's folder and mount namespace: a process that has it.
  struct table paths;   // Those that are reached without /proc.
};

// One that is reached by an ordinary path.
void roots_add(struct roots *roots, const char *path);
// Adds the process's root, unless it is known or the process is gone.
void roots_note(struct roots *roots, uint32_t process);
// Forgets those that can be reached no more.
void roots_prune(struct roots *roots);
void roots_free(struct roots *roots);
