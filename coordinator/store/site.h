// Where a manifest's outputs go: the two trees, with the receipts for what is in them.
#pragma once

#include "coordinator/manifest/manifest.h"
#include "coordinator/store/ownership/ledger.h"
#include "coordinator/store/tree.h"

struct site {
  struct arena arena;
  const char *root;
  struct output_tree trees[2]; // By `is_debug`.
  const char *folder;          // In the state folder, for this output alone.
  struct turns turns;
  struct ledger ledger;
};

// Makes the folders. The site must then stay where it is.
bool site_open(struct site *site, const struct manifest *manifest, struct part part,
               struct error *error);
// Does nothing to a zeroed one.
void site_close(struct site *site);

// Reads the ledger, once the caller has its turn.
bool site_read(struct site *site, struct error *error);

// Whether the file is there as it was written. Its content is read only if its time has changed.
bool site_holds(struct site *site, const struct receipt *receipt, const struct written_file *file,
                bool *holds, struct error *error);

enum file_state site_input_state(const struct site *site, const struct receipt *receipt,
                                 const char *name);

// Removes what is at `path` if it is provably bfarm's. `*foreign` says whether a file or link
// stays.
bool site_remove(struct site *site, bool is_debug, const char *path, bool *removed, bool *foreign,
                 struct error *error);

// The path of a debug file as gdb looks it up: ".build-id/ab/cdef.debug".
const char *debug_path_for(struct arena *arena, struct bytes build_id);
