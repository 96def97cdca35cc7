// Puts an output in place, with all its names. Its receipt is written first, so even a killed run
// leaves nothing that a later one cannot account for. Any thread may call.
#pragma once

#include "coordinator/store/site.h"

// Paths are relative to the output folder.
struct publication {
  const char *source; // The input's path. It decides which part of a divided batch owns the output.
  struct file_version input;
  const char *path; // NULL for a debug file alone.
  text_vector hard_links;
  text_vector links;      // Copied from the root.
  const char *debug_path; // Under the folder for debug files, or NULL.
  struct digest content;  // Differs whenever the bytes or the attributes may.
  // The finished files. They may be NULL if is_published() is true.
  const char *staged;
  const char *staged_debug;
};

// Whether an earlier run has published the very same files, and nothing has changed them since.
bool is_published(struct site *site, const struct publication *publication);

// Whether an earlier output of the same, unchanged input is at the publication's path.
bool has_good_forerunner(struct site *site, const struct publication *publication);

// Fails before it puts anything if one of the names is taken by something that is not bfarm's.
// `*receipt` is the name of the receipt, if it came to one.
bool publish(struct site *site, const struct publication *publication, struct arena *arena,
             const char **receipt, struct error *error);
