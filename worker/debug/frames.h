// .debug_frame for the copies. It is all that describes code built without unwind tables.
#pragma once

#include "common/model/address_map.h"
#include "common/model/debug_task.h"
#include "common/writer/section_table.h"

// Puts into `table` the section of `source`, which is `image` or a debug file for it, with an FDE
// added for each piece of each function that it describes. If some cannot be added, it fails, but
// keeps the others.
bool debug_frames_update(const struct image *source, const struct image *image,
                         const struct address_map *map, const function_frames_vector *notes,
                         struct arena *arena, struct section_table *table, struct error *error);
