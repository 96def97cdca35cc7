// Merges packages' trees into one folder of hard links, the layer, as a package manager would
// unpack them into the root. It holds only what the root lacks or has otherwise, so any number of
// trees costs one overlay for each of a few folders, and trees that are installed cost none.
#pragma once

#include "coordinator/files/collage.h"
#include "coordinator/trial/witness.h"

struct layer {
  const char *folder; // It is made only if something has to be laid.
  // Results.
  bool has_new_libraries;
  struct witnesses witnesses; // Of all in the root that decided what to lay.
};

bool layer_make(const char *root, const text_vector *trees, struct layer *layer,
                struct error *error);

// Makes a folder with the mode and owner of `model`, as far as bfarm can still write in it.
bool make_folder_like(const char *path, const struct stat *model, struct error *error);
