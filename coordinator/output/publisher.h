// Publishes a batch's outputs, and removes those of earlier runs that no longer apply.
// Before a file appears, a receipt that lists it is written under the state folder (see
// schemas/state.md). So even a killed run leaves nothing that a later one cannot account for, and
// bfarm removes no file that it did not write.
#pragma once

#include "common/base/digest.h"
#include "coordinator/manifest/manifest.h"

// One output with all its names, which are relative to the output folder.
struct publication {
  const char *source; // The input's path. It decides which part of a divided batch owns the output.
  const char *path;   // NULL for a debug file alone.
  text_vector hard_links;
  text_vector links;      // Copied from the root.
  const char *debug_path; // Under the folder for debug files, or NULL.
  struct digest content;  // Differs whenever the bytes or the attributes may.
  // The finished files. They may be NULL if publisher_has() is true.
  const char *staged;
  const char *staged_debug;
};

// The inputs that one of several coordinators takes: --part INDEX/COUNT.
struct part {
  uint64_t index; // From 1.
  uint64_t count;
};
enum {
  MOST_PARTS = 100000,
};
bool part_owns(struct part part, const char *path);
// For names of files that each part has its own of: ".part-2-of-8", or "" for an undivided batch.
const char *part_suffix(struct part part, struct arena *arena);

struct publisher;
struct publisher *publisher_open(const struct manifest *manifest, struct part part,
                                 struct error *error);
void publisher_close(struct publisher *publisher);

// False while another run is writing the same part of the same output.
bool publisher_try_lock(struct publisher *publisher);

// These three may be called from any thread.
// Whether an earlier run has published the very same, and nothing has touched it since.
bool publisher_has(struct publisher *publisher, const struct publication *publication);
bool publisher_put(struct publisher *publisher, const struct publication *publication,
                   struct error *error);
// Says that `path` is another part's to write and remove.
void publisher_spare(struct publisher *publisher, const char *path);

// Removes what earlier runs wrote and this one has not put again, and counts it in `*removed`.
bool publisher_sweep(struct publisher *publisher, size_t *removed, struct error *error);

// The path of a debug file as gdb looks it up: ".build-id/ab/cdef.debug".
const char *debug_path_for(struct arena *arena, struct bytes build_id);
