// What all of a batch's trials share: whether this machine lets them mount, and a folder for the
// files that commands must be able to reach.
#pragma once

#include "coordinator/store/workspace.h"

struct premises {
  const char *folder; // Others may pass through it, but not list it. NULL until it is opened.
  bool is_temporary;  // It is not the workspace.
  // Why commands must be diverted, with the remedy. NULL if they get mounts.
  const char *obstacle;
  bool has_said_so;
};

// Does nothing the second time.
bool premises_open(struct premises *premises, const struct workspace *workspace,
                   struct arena *arena, struct error *error);
void premises_close(struct premises *premises);

// A server that root starts goes on as another user, who must be able to get at its files too.
bool is_closed_to_servers(const char *path);
// Makes a new folder with a short name that all users can pass through, or fails with NULL.
const char *make_outer_folder(struct arena *arena, struct error *error);
