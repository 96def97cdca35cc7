// Finds an input's separate debug file where gdb would.
#pragma once

#include "coordinator/image/pipeline.h"

struct debug_file {
  const char *path;  // NULL if none will do. Otherwise it is open.
  const char *place; // Inside the root.
  struct image image;
  const char *objection;    // Why one that is there is not used, or NULL.
  struct image_name shared; // The `dwz` file of the DWARF, here or in the image. No path if none.
};

// Looks inside `root`, where the image lies at `path`. Fails on a mishap, after which there is no
// telling whether a file would do: an output made as if there were none would replace a better one.
bool debug_file_find(const struct image *image, const char *root, const char *path,
                     struct arena *arena, struct debug_file *found, struct error *error);
void debug_file_close(struct debug_file *file);

// The one that the job's output is made from: none, if the image has DWARF of its own. Only this
// looks for `shared`.
bool debug_file_for(const struct image_job *job, struct arena *arena, struct debug_file *found,
                    struct error *error);
// Of that file, or of the objection, or zero, and of `shared`. For the cache's
// key.
bool debug_file_digest(const struct image_job *job, struct digest *digest, struct error *error);
