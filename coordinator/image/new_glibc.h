// Whether an image belongs to a system whose loader reads packed relocations.
#pragma once

#include "common/elf/image.h"

// True if `path` lies in a folder that a distribution fills, and every C library of the image's
// architecture in such folders of `root` is glibc 2.36 or later. What lies elsewhere, as in /opt,
// may be meant for other systems too, and so may what shows that it was linked against an old
// glibc.
bool belongs_to_new_glibc(const struct image *image, const char *root, const char *path);
