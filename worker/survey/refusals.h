// Images that must not be rewritten at all, however sound each function looks.
#pragma once

#include "common/elf/image.h"

// NULL, or the reason in words that a packager understands. `path` is where the image lies.
const char *find_refusal(const struct image *image, const char *path, struct arena *arena);
