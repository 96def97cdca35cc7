// From a file, folder or glob to the regular files that it stands for, inside a root.
// Links to files are followed. Links to folders are followed only where the pattern spells them
// out, so that a walk ends and stays in the folder that was named.
#pragma once

#include "coordinator/files/path.h"

#define AVOIDED_REASON "it lies in a folder that this batch writes to"

// What the callbacks are given lasts for the call only. `named` is false for whatever only a
// folder or a glob led to.
struct walk {
  const char *root;
  text_vector avoided; // Absolute paths of folders that are not entered.
  void *context;
  void (*file)(void *context, const struct resolution *file, bool named);
  void (*problem)(void *context, const char *path, const struct error *reason);
  // Names that a folder or "**" is not to lead to, of files or of folders. May be NULL.
  bool (*is_hidden)(const char *name);
  // For what was not named itself and leads to no file: a closed folder, a broken link, a FIFO.
  // If this is NULL, what is closed is a problem, and the rest goes unmentioned.
  void (*pass_over)(void *context, const char *path, const char *reason);
};

// `pattern` starts from the folder `start` under the root. Besides the shell's wildcards, a
// component "**" stands for any number of folders. Returns false if a glob matches nothing.
bool walk_pattern(const struct walk *walk, const char *start, const char *pattern);
