// Gets the outlines of an image's functions from workers, since only they decode instructions.
#pragma once

#include "common/elf/image.h"
#include "coordinator/pool/pool.h"
#include "coordinator/profile/recording/recording.h"

struct outline_job {
  struct pool_client *workers;
  const struct image *image;
  struct image_name name;
  const struct counts *counts; // Only the functions that have some of these, or all if NULL.
};

// An output gives those of its original. Any other image that workers refuse has none.
bool outline_image(const struct outline_job *job, struct arena *arena,
                   outlined_function_vector *functions, struct error *error);

// The outlines of the functions that ran: the recording's own, and for counts outside those, ones
// taken from its build or an output of it, if one was found. The recording is not changed.
bool outline_recording(const struct recording *recording, struct pool_client *workers,
                       struct arena *arena, outlined_function_vector *functions,
                       struct error *error);

// Gives each recording whose build was found the outlines that it lacks, so that it needs that
// build no more.
bool add_outlines(struct profile *profile, struct pool_client *workers, struct error *error);

// Appends to `edges` how often the ranges pass from one block of the outline into the next.
void add_fall_throughs(const struct outline *outline, const count_vector *ranges,
                       struct arena *arena, count_vector *edges);
