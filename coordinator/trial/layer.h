// Merges packages' trees into one folder of hard links, the layer, as a package manager would
// unpack them into the root. It holds only what the root lacks or has otherwise, so any number of
// trees costs one overlay for each of a few folders, and trees that are installed cost none.
#pragma once

#include "common/base/error.h"
#include "coordinator/files/collage.h"

struct layer {
  const char *folder; // NULL if nothing had to be laid.
  bool has_new_libraries;
};

// Its name lives in `arena`.
bool layer_make(const char *root, const text_vector *trees, const char *parent, struct arena *arena,
                struct layer *layer, struct error *error);

// Makes a folder with the mode and owner of `model`, as far as bfarm can still write in it.
bool make_folder_like(const char *path, const struct stat *model, struct error *error);
