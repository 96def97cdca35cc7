// Evidence that an image finds its dynamic section by another way than the symbol _DYNAMIC.
// Collectors, snapshotters and relocators go on to read the relative relocations from DT_RELA, and
// would miss those that are packed.
#pragma once

#include "worker/ir/target.h"

// Whether the dynamic symbols name a way to a link map, which points to that section.
bool may_ask_for_link_map(const symbol_vector *exported);

// Whether the function may come to it by the program headers.
bool may_seek_dynamic_segment(struct input *input, const struct scanned_region *region);
