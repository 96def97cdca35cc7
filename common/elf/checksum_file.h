// Libraries that check their own bytes keep the expected sum in a file beside them.
#pragma once

#include "common/base/arena.h"

// The name of such a neighbour of the file at `path`, or NULL.
const char *checksum_file_beside(const char *path, struct arena *arena);
