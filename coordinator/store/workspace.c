#include "coordinator/store/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

// Network file systems lock only files that are open for writing. Returns -1 on failure.
static int open_lock(struct arena *arena, const char *folder) {
  return open(path_join(arena, folder, "lock"), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
              DEFFILEMODE);
}

// The state folder may be the user's own, with other things in work/. A workspace is known by its
// random name, and by holding nothing but what a run puts there.
static bool is_workspace(struct arena *arena, const char *path) {
  struct stat status;
  text_vector names;
  if (!is_unique_name(path_name(path), "run-") || lstat(path, &status) ||
      !S_ISDIR(status.st_mode) || !folder_list(arena, path, &names))
    return false;
  vector_each (name, &names)
    if (strcmp(*name, "lock") != 0 && strcmp(*name, "files") != 0 &&
        !is_unique_name(*name, "counts-") && !is_unique_name(*name, "root-"))
      return false;
  return true;
}

static void remove_abandoned(struct arena *arena, const char *parent) {
  text_vector names;
  folder_list(arena, parent, &names);
  vector_each (name, &names) {
    const char *path = path_join(arena, parent, *name);
    int lock_file = is_workspace(arena, path) ? open_lock(arena, path) : -1;
    if (lock_file < 0)
      continue;
    if (!flock(lock_file, LOCK_EX | LOCK_NB))
      folder_remove(path);
    close(lock_file);
  }
}

static bool claim(struct arena *arena, const char *parent, struct workspace *workspace,
                  struct error *error) {
  const char *path = path_join(arena, parent, unique_name(arena, "run-"));
  const char *files = path_join(arena, path, "files");
  int lock_file = -1;
  if (mkdir(path, S_IRWXU) || chmod(path, S_IRWXU | S_IXGRP | S_IXOTH) || mkdir(files, S_IRWXU) ||
      (lock_file = open_lock(arena, path)) < 0)
    return fail_errno(error, "cannot make the folder %s", path);
  flock(lock_file, LOCK_EX | LOCK_NB);
  *workspace = (struct workspace){path, files, lock_file};
  return true;
}

bool workspace_open(const char *state, struct arena *arena, struct workspace *workspace,
                    struct error *error) {
  const char *parent = path_join(arena, state, "work");
  if (!folder_make(parent, error))
    return false;
  // Held so that no run sees another's workspace between its making and its locking.
  int parent_lock = open_lock(arena, parent);
  if (parent_lock < 0)
    return fail_errno(error, "cannot write in %s", parent);
  TEMP_FAILURE_RETRY(flock(parent_lock, LOCK_EX));
  remove_abandoned(arena, parent);
  bool claimed = claim(arena, parent, workspace, error);
  close(parent_lock);
  return claimed;
}

void workspace_close(struct workspace *workspace) {
  if (!workspace->path)
    return;
  folder_remove(workspace->path);
  close(workspace->lock_file);
  *workspace = (struct workspace){0};
}

int workspace_create(const struct workspace *workspace, struct arena *arena, const char **path,
                     struct error *error) {
  *path = path_join(arena, workspace->files, unique_name(arena, ""));
  int descriptor = open(*path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
  if (descriptor < 0)
    error_set_errno(error, "cannot create a file in the state folder");
  return descriptor;
}
