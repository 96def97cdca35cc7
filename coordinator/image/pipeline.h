// One image from input to finished output: survey, plan, rewrite, link, debug data and verify.
// It blocks, and runs on any thread. Finding images and publishing outputs are the batch's jobs.
#pragma once

#include "common/elf/image.h"
#include "common/model/fragment.h"
#include "coordinator/pool/pool.h"
#include "coordinator/store/result.h"

// A file in an unpacked package. Without a tree, there is none.
struct given_file {
  const char *tree;
  const char *path;
};

#define OUTDONE_REASON                                                                             \
  "its compiler laid it out from a profile already, which plain samples would only spoil; use "    \
  "instrumentation or branch records"

struct image_job {
  const struct image *image;
  struct image_name name;
  struct recipe recipe;
  const struct counts *counts; // If the recipe uses a profile.
  address_vector excluded;     // An address in each function to leave alone.
  int output;                  // An empty file, open for reading and writing.
  const char *output_path;     // Absolute. Workers open it to read it.
  const char *scratch;         // A folder in which workers may try to make files, or NULL.
  // The tree in which to look for a separate debug file, the image's path in it, and an empty
  // file for the output's own. -1 asks for none.
  const char *root;
  const char *path;
  int debug_output;
  struct given_file given_debug_file; // One that is known to fit, so that none is looked for.
  unsigned threads;       // How many the coordinator's own part may use. Zero means one.
  unsigned debug_threads; // The same for a worker that has large debug data to update.
};

// Has a worker open the image, which its survey would otherwise wait for. Trouble shows then.
void announce_image(struct pool_client *workers, const struct image_name *name);

// The result lives in `arena`. Unless it is STATUS_REWRITTEN, the output files are to be discarded.
void rewrite_image(struct pool_client *workers, const struct image_job *job, struct arena *arena,
                   struct image_result *result);
