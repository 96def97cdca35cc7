// An image's result as a record, for the cache and for moving it between arenas.
#pragma once

#include "coordinator/pipeline/pipeline.h"

// Leaves out `retries`, which says something about one run and nothing about the image.
void image_result_pack(const struct image_result *result, struct buffer *out);
bool image_result_unpack(struct bytes packed, struct arena *arena, struct image_result *result);
