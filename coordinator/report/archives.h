// Archives that may hold programs, but that bfarm cannot open: wheels, conda packages and the like.
// They are known by name alone, so that a rerun counts them without opening any.
#pragma once

#include <jansson.h>

#include "common/base/texts.h"

#define ARCHIVES_KEY "unhandled_archives"

// ".whl", ".tar.gz" and so on, or NULL if the path is not that of such an archive.
const char *archive_ending(const char *path);

// How many of the paths have each ending. NULL if there are none; else the caller owns it.
json_t *archives_to_json(const text_vector *paths);

// Of such counts: "3 archives that bfarm does not handle: 2 .whl, 1 .conda". NULL without any.
const char *describe_archives(const json_t *counts, struct arena *arena);
