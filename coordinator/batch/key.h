// Digests that say when earlier work still applies.
#pragma once

#include "coordinator/image/pipeline.h"

// Of the running executable: another build of bfarm may write other bytes.
bool own_build_digest(struct digest *digest, struct error *error);

// Of all that rewrite_image() reads for this job, be it in the image or beside it.
bool job_key(const struct image_job *job, struct digest counts, struct digest own_build,
             struct digest *digest, struct error *error);

// Of `content`, and of what an output takes over from the file at `path`.
struct digest attributes_key(struct digest content, const char *path);
