#include "coordinator/trial/premises.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/trial/sandbox.h"

bool is_closed_to_servers(const char *path) {
  struct arena arena = {0};
  struct stat status;
  while (path[1] && !stat(path, &status) && status.st_mode & S_IXOTH)
    path = path_folder(&arena, path);
  bool is_closed = !geteuid() && path[1];
  arena_release(&arena);
  return is_closed;
}

const char *make_outer_folder(struct arena *arena, struct error *error) {
  char *folder = arena_text(arena, P_tmpdir "/bfarm-XXXXXX");
  if (mkdtemp(folder) && !chmod(folder, S_IRWXU | S_IXGRP | S_IXOTH))
    return path_canonical(arena, folder);
  error_set_errno(error, "cannot make a folder in " P_tmpdir);
  return NULL;
}

bool premises_open(struct premises *premises, const struct workspace *workspace,
                   struct arena *arena, struct error *error) {
  if (premises->folder)
    return true;
  struct error refusal;
  if (!sandbox_try(&(struct sandbox){0}, &refusal))
    premises->obstacle = arena_text(arena, refusal.text);
  // A mount would take the files past the closed folder.
  premises->is_temporary = premises->obstacle && is_closed_to_servers(workspace->path);
  premises->folder = premises->is_temporary ? make_outer_folder(arena, error) : workspace->path;
  return premises->folder;
}

void premises_close(struct premises *premises) {
  if (premises->is_temporary && premises->folder)
    folder_remove(premises->folder);
}
