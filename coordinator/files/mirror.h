// Keeps a copy of a tree equal to it, whatever was done to the copy.
#pragma once

#include <stdint.h>

#include "common/base/error.h"

// Makes the copy, or replaces what differs in it: by size, time, mode and owner, as for rsync. Only
// folders, regular files and links are copied, and no link is ever followed. `*made_at` is zero at
// first, and is kept from one call to the next: a file that has been touched since is replaced too.
bool mirror_tree(const char *model, const char *copy, uint64_t *made_at, struct error *error);

// Copies one file to a new one, with its mode and time, and its owner if bfarm may give files away.
bool mirror_file(const char *model, const char *copy, struct error *error);
