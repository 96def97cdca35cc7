// One image from input to finished output: survey, plan, rewrite, link and verify.
// It blocks, and runs on any thread. Finding images and publishing outputs are the batch's jobs.
#pragma once

#include "common/elf/image.h"
#include "common/model/fragment.h"
#include "coordinator/pool/pool.h"

struct image_job {
  const struct image *image;
  struct image_name name;
  struct options options;
  const struct counts *counts; // In MODE_OPTIMIZE.
  address_vector excluded;     // An address in each function to leave alone.
  int output;                  // An empty file, open for reading and writing.
  const char *output_path;     // Absolute. Workers open it to verify it.
  // The tree in which to look for a separate debug file, the image's path in it, and an empty
  // file for the output's own. -1 asks for none.
  const char *root;
  const char *path;
  int debug_output;
  unsigned threads; // How many the coordinator's own part may use. Zero means one.
};

enum image_status {
  STATUS_REWRITTEN,
  STATUS_UNCHANGED,
  STATUS_REFUSED,
  STATUS_FAILED,
};

struct skipped_function {
  uint64_t address;
  uint64_t weight; // Its share of `profile_weight`.
  uint64_t reason; // An enum skip_reason.
};

#define HEAT_BUCKETS 128

// Where the profile's weight lies in a range of addresses, cut into equal parts.
struct heat_map {
  uint64_t start;
  uint64_t end;
  uint64_t buckets[HEAT_BUCKETS];
};

// Sizes are exact. The rest are estimates from the profile.
struct image_figures {
  uint64_t size_before;
  uint64_t size_after;
  uint64_t code_bytes; // In all functions.
  uint64_t rewritten_bytes;
  uint64_t hot_bytes;
  uint64_t cold_bytes;
  uint64_t profile_weight;
  uint64_t rewritten_weight; // The rest still runs in old text.
  uint64_t profiled_functions;
  uint64_t hot_pages_before; // Of 4 KiB.
  uint64_t hot_pages_after;
  struct fragment_figures flow;
  struct heat_map heat_before;
  struct heat_map heat_after;
};

struct image_result {
  enum image_status status;
  const char *reason; // Unless rewritten.
  text_vector warnings;
  uint64_t function_count;
  address_vector rewritten; // The functions, by address.
  VECTOR(struct skipped_function) skipped;
  struct image_figures figures;
  struct bytes build_id; // Of the output.
  bool wrote_debug_output;
  uint64_t retries;
};

// Has a worker open the image, which its survey would otherwise wait for. Trouble shows then.
void announce_image(struct pool_client *workers, const struct image_name *name);

// The result lives in `arena`. Unless it is STATUS_REWRITTEN, the output files are to be discarded.
void rewrite_image(struct pool_client *workers, const struct image_job *job, struct arena *arena,
                   struct image_result *result);
