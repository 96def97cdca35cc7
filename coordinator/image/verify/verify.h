// Checks a finished output against its input, from the two files alone.
// Workers check the copies and the patches that lead to them; the rest of the file is checked here.
#pragma once

#include "common/elf/image.h"
#include "common/model/verdict.h"
#include "coordinator/pool/pool.h"

struct verify_job {
  const struct image *image;
  struct image_name name;
  const char *output_path; // Absolute.
  bool binds_locally;      // The option of that name.
  unsigned threads;
};

// Lists in `failures`, by address, the functions that must be dropped. Fails if the check could not
// be made, or found a fault that is no one function's: the output must then not be published.
bool verify_output(struct pool_client *workers, const struct verify_job *job, struct arena *arena,
                   verify_failure_vector *failures, uint64_t *retries, struct error *error);
