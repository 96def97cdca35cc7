// Lends this machine's /bin/sh to a root that has none, such as a distroless image.
#pragma once

#include "common/base/error.h"
#include "common/base/vector.h"

// Copies the shell, its loader and its libraries into a new folder at the top of `root`. `words`
// gets the command that starts it there.
bool lend_shell(const char *root, struct arena *arena, text_vector *words, struct error *error);
