// Makes an output's debug information and probes cover the copies. docs/debugging.md says how.
#pragma once

#include "common/model/address_map.h"
#include "coordinator/image/pipeline.h"

// From the image, its separate debug file and its MiniDebugInfo.
bool debug_detail_of(const struct image_job *job, enum debug_detail *detail, struct error *error);

// To be called on a finished output, with result->build_id set. Rewrites the unloaded sections
// of job->output, and fills job->debug_output if the input has a separate debug file. What cannot
// be updated adds to result->warnings, in `arena`. Fails only on a mishap with a file.
bool debug_update(const struct image_job *job, const struct address_map *map,
                  const fragment_vector *fragments, struct arena *arena,
                  struct image_result *result, struct error *error);

// Of the separate debug file that debug_update() would read, or zero. For the cache's key.
bool debug_file_digest(const struct image_job *job, struct digest *digest, struct error *error);
