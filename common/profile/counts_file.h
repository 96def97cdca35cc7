// The file that an instrumented image counts into. Its front describes every counter by original
// addresses, so it can be read without the image. counts_header.h gives the layout.
#pragma once

#include "common/elf/image.h"
#include "common/model/counts.h"
#include "common/profile/counts_header.h"
#include "common/profile/outline.h"

// A candidate for the most frequent target, and its lead over all others.
#define COUNTERS_PER_TALLY 2

struct counted_function {
  struct bytes outline; // From outline_encode().
  uint32_t counter_count;
  struct bytes tally_sites; // The indirect calls whose targets are tallied, as ULEB128 steps.
};
// In the order of their counters, which follow one another with no gaps.
typedef VECTOR(struct counted_function) counted_function_vector;

struct counts_origin {
  const struct image *image; // The original.
  struct digest digest;      // Of the original.
  const char *path;          // Under the root.
};

// The bytes for the linker to embed. They start with a struct counts_header.
bool counts_front_build(const struct counts_origin *origin,
                        const counted_function_vector *functions, struct arena *arena,
                        struct bytes *front, struct error *error);

struct counts_file {
  const char *path;
  struct bytes build_id;
  struct digest digest;
  struct counts counts;               // Edges and entries.
  outlined_function_vector functions; // Those that ran.
};

// Everything is copied into `arena`. Programs may go on counting into `bytes` meanwhile.
bool counts_file_read(struct bytes bytes, unsigned threads, struct arena *arena,
                      struct counts_file *file, struct error *error);
