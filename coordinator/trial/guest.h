// A system of its own for commands to run in, such as a container image. They get a copy of its
// tree, which is put back before each run. So they may write anywhere, and each run starts as a new
// container would.
#pragma once

#include "coordinator/source/package/package.h"
#include "coordinator/trial/sandbox.h"

struct guest {
  const struct packed_system *system;
  const char *tree; // It is never written to, and its path stands for its content.
  const char *name; // For messages and the report.
};

// Makes `root` a fresh copy, with what a runtime would add to it. `scenery` gets the guest's
// variables, user and shell, and any folder to start in. `*copied_at` is as for mirror_tree().
bool guest_enter(const struct guest *guest, const char *root, uint64_t *copied_at,
                 struct arena *arena, struct sandbox *scenery, struct error *error);
