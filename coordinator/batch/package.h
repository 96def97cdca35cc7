// A package of a running batch, as the steps that deal with packages share it.
#pragma once

#include "coordinator/batch/state.h"

// One of a package's images that is the separate debug file of another package's.
struct served_image {
  struct packed_image *debug_file;
  const struct package *owner;
  const struct item *member;
};

struct package {
  struct item item;
  const char *file; // Absolute.
  struct file_version version;
  // Unless its format has no manager, or its head is damaged:
  const struct package_manager *manager;
  struct package_facts facts;
  const char *identity;

  bool is_own;       // Its family is this part's.
  bool is_duplicate; // An earlier one has its identity.
  bool is_excluded;
  struct shelved_package shelved; // Without a tree if it was not unpacked.
  item_list members;              // One for each image of the contents.
  VECTOR(struct served_image) served;

  package_list twins; // Itself too, in the batch's order. They are released together or not at all.
  bool is_barred;     // No release of it could be installed.
  bool stays;         // Its last release is left as it is.
  bool has_kept_counts;       // Its members were made from the counts of its last release.
  const struct release *last; // In the repository, or NULL.
  struct release release;     // Tonight's. Without an identity if there is none.
};

// The last release, if it was made from the very same input.
const struct release *release_of_same_input(const struct package *package);
// Whether a release of it is listed, or else clients may still have rewritten files from one.
bool has_clients(const struct package *package);

// The package's rewritten members go back to `unchanged`. Its own row gets the reason too.
void rule_out_members(struct batch *batch, struct package *package, enum reason_code code,
                      const char *reason);

// Calls `visit` for each, on as many threads as there is memory to compress them.
void for_each_package(struct batch *batch, const package_list *packages, const char *step,
                      void (*visit)(struct batch *batch, struct package *package));
