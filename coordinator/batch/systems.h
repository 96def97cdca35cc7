// Packages that hold whole systems, as container images do.
#pragma once

#include "coordinator/batch/state.h"

// The image's names, and the tree that they are under: its system's root, or else its package's.
struct input_file locate_member(const struct shelved_package *shelved,
                                const struct packed_image *image, struct arena *arena,
                                const char **tree);
