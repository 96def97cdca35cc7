// Plans the mounts that show a collage.
//
// An overlay takes one mount, but what is written in it is lost, and it hides the mounts below it.
// So a folder that commands write in stays the real one. If it must show new names, a stand-in
// folder takes its place, into which each of its entries is mounted.
#pragma once

#include "coordinator/files/collage.h"
#include "coordinator/trial/sandbox.h"

struct rebuilt_folder {
  const char *real;
  const char *copy;
  text_vector names; // That bfarm put there.
};

struct mount_plan {
  binding_vector early; // Files are mounted between these two,
  binding_vector late;  // which carry them along.
  const char *new_root; // Or NULL.
  VECTOR(struct rebuilt_folder) rebuilt;
};

// `scratch` is an empty folder. `written` has real paths of further folders that must stay real.
bool mounts_plan(const struct collage *collage, const char *scratch, const text_vector *written,
                 struct arena *arena, struct mount_plan *plan, struct error *error);

// What to mount a file on, so that it appears at this path.
const char *mounts_target(const struct mount_plan *plan, const struct collage *collage,
                          const char *path, struct arena *arena);

// Moves what commands have made in rebuilt folders to the real ones.
void mounts_keep_new_files(const struct mount_plan *plan);
