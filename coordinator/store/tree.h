// A folder that outputs are published into. Each name appears by one rename, and no link inside
// the folder is ever followed. Folders are made as needed, and those are removed when empty.
// It is for the caller to know whose a file is.
// Paths are relative and have no ".." in them. Any thread may call.
#pragma once

#include "coordinator/store/ownership/receipt.h"
#include "coordinator/store/turns.h"

struct output_tree {
  const char *path;
  const char *model; // A tree whose folders lend their attributes to those made here, or NULL.
  struct turns *turns;
  const char *notes; // Of the folders that were made here.
};

// Moves the finished file `staged` into place, with its attributes and modification time.
bool tree_put_file(struct output_tree *tree, const char *path, const char *staged,
                   struct error *error);
// `existing` is a file that was put into the tree.
bool tree_put_hard_link(struct output_tree *tree, const char *path, const char *existing,
                        struct error *error);
bool tree_put_link(struct output_tree *tree, const char *path, const char *target,
                   struct error *error);

// Reads no file's content. Also brings the folders above `path` up to date with the model.
bool tree_look(struct output_tree *tree, const char *path, struct arena *arena,
               struct sighting *seen, struct error *error);
// Adds the digest, if a file was seen and its mode lets it be read.
bool tree_read(struct output_tree *tree, const char *path, struct sighting *seen,
               struct error *error);

// Removes a file or link, and then bfarm's folders above it that are empty.
bool tree_remove(struct output_tree *tree, const char *path, struct error *error);
// The same for what an interrupted change of the name may have left, but not for the name itself.
bool tree_tidy(struct output_tree *tree, const char *path, struct error *error);
