// A run's own folder under the state folder, for files that are not finished or not yet checked.
// It is locked while the run lives, so the next run can tell a killed one's from a busy one's.
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

struct workspace {
  const char *path;  // Others may pass through it, but not list it.
  const char *files; // Inside it, and closed to others: staged files may be set-uid.
  int lock_file;
};

// Also removes the workspaces of runs that died.
bool workspace_open(const char *state, struct arena *arena, struct workspace *workspace,
                    struct error *error);
// Does nothing to a zeroed one.
void workspace_close(struct workspace *workspace);

// Makes an empty file, open for reading and writing. Returns -1 on failure.
int workspace_create(const struct workspace *workspace, struct arena *arena, const char **path,
                     struct error *error);
