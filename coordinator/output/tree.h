// A folder that outputs are published into. Each name appears by one rename, and no link inside
// the folder is ever followed. Folders are made as needed and removed when empty.
// Paths are relative and have no ".." in them. Any thread may call.
#pragma once

#include <pthread.h>
#include <sys/stat.h>

#include "common/base/error.h"

struct output_tree {
  const char *path;
  const char *model; // A tree whose folders lend their attributes to those made here, or NULL.
  pthread_mutex_t lock;
};

// Moves the finished file `staged` into place, with its attributes and modification time.
bool tree_put_file(struct output_tree *tree, const char *path, const char *staged,
                   struct error *error);
// `existing` is a file that was put into the tree.
bool tree_put_hard_link(struct output_tree *tree, const char *path, const char *existing,
                        struct error *error);
// Copies the symbolic link of the same path from the model.
bool tree_put_link(struct output_tree *tree, const char *path, struct error *error);

// Also brings the folders above `path` up to date with the model.
bool tree_status(struct output_tree *tree, const char *path, struct stat *status);
// True if the name is gone, or never was a file or link there.
bool tree_remove(struct output_tree *tree, const char *path, struct error *error);
