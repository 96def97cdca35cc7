// Whether an image belongs to a system whose loader reads packed relocations.
#pragma once

#include <pthread.h>

#include "common/base/table.h"
#include "common/elf/image.h"

// Remembers which applications' trees hold an old glibc, so that each is walked once. Threads may
// share it. Its owner frees `answers`.
struct searched_trees {
  pthread_mutex_t lock;
  struct table answers;
};

// True if `path` lies directly in a folder that a distribution fills, and every C library of the
// image's architecture in such folders of `root` is glibc 2.36 or later. A file further down must
// also need 2.34 itself, and its application's tree, which is the first folder below the standard
// one, must hold no older glibc. What lies elsewhere, as in /opt, may be meant for other systems
// too, and so may what shows that it was linked against an old glibc.
bool belongs_to_new_glibc(struct searched_trees *searched, const struct image *image,
                          const char *root, const char *path);
