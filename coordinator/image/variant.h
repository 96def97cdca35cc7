// A variant is what one recipe makes of one image: a finished file in the workspace, or the reason
// why there is none. It never changes. To leave a function out, make another.
#pragma once

#include "coordinator/files/version.h"
#include "coordinator/image/pipeline.h"
#include "coordinator/image/workshop.h"
#include "coordinator/profile/profiles.h"
#include "coordinator/report/report.h"

// An image as it was found, with what the manifest says of it.
struct original {
  const char *tree; // The root, or the folder that its package was unpacked into.
  const char *path; // In that tree.
  uint64_t size;
  switch_set switches; // Those that may be on for it.
  bool is_in_package;  // Its tree is then no system, but a part of one that is not known.
  text_vector skip_functions;
  struct given_file debug_file; // From another package. It goes before any under the root.
  struct bytes kept_profile;    // If it is not empty, it stands in for the request's profiles.
  bool ignores_profiles;        // As its package's release was made without any for it.
};

struct variant {
  struct outcome outcome; // As far as making it tells. Later steps add to a copy.
  bool lacks_profile;     // So it has no copies, if it is rewritten at all.
  bool is_damaged;        // It failed for what the image is, and would fail again.
  struct file_version input;
  struct digest key;     // Of all that decides its bytes, luck aside.
  struct digest content; // Differs whenever its bytes or its attributes may.
  const char *file;      // NULL unless it is rewritten, and its files were needed.
  const char *debug_file;
  struct bytes profile; // From image_profile_pack(), if it has counts and the request asked.
};

struct variant_request {
  struct recipe recipe;
  struct profiles *profiles; // For a recipe that takes its counts from them, else NULL.
  address_vector left_out;   // An address in each of some more functions to leave alone.
  bool is_throwaway;         // It is not to be cached.
  bool keeps_profile;
  // Asked before a cached variant's files are fetched. NULL stands for yes.
  bool (*needs_files)(void *context, const struct variant *variant);
  void *context;
};

// From the cache, or else through the pipeline. It blocks, and any thread may call.
const struct variant *make_variant(struct workshop *workshop, const struct original *original,
                                   const struct variant_request *request);

struct profile_summary summarize_profile(const struct image_profile *profile);
// An estimate of the coordinator's memory for making a variant, in bytes.
uint64_t variant_memory(const struct original *original, const struct recipe *recipe);

// Frees the disk of a variant that nobody will use again. Does nothing to NULL.
void variant_remove_files(const struct variant *variant);
