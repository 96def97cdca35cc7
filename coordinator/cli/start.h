// How commands must start a tree's program, so that it loads the tree's libraries and not this
// machine's.
#pragma once

#include "common/base/texts.h"

enum start_kind {
  START_PLAINLY,     // It is static, or uses this machine's loader.
  START_WITH_LOADER, // The tree has its own, and its C library works with no other.
  START_EMULATED,    // It is of another architecture.
  START_UNKNOWN,     // It is missing, or no program.
};

// Programs and libraries are paths under `root`, which is absolute.
enum start_kind start_kind_of(const char *root, const char *program);

// Whether it would run here with `root` as its "/".
bool runs_in_chroot(const char *root, const char *program);

// "LD_LIBRARY_PATH=..." for the libraries' folders, as shell text.
const char *library_path_setting(const char *root, const text_vector *libraries,
                                 struct arena *arena);

// Shell text that starts it from outside the tree.
const char *start_from_outside(const char *root, const char *program, const text_vector *libraries,
                               struct arena *arena);

const char *quoted_for_shell(struct arena *arena, const char *word);
