// Decides where commands see the files of packages.
#pragma once

#include "coordinator/batch/state.h"

struct unpacked {
  const struct input_file *input;
  const struct shelved_package *shelved;
  item_list members; // One for each image of its contents, or none if it is not to be rewritten.
};
typedef VECTOR(struct unpacked) unpacked_vector;

// Tells each member's candidate its places. Packages that only commands need are taken onto the
// shelf and added to the list, so tidy the shelf afterwards.
bool install_packages(struct batch *batch, unpacked_vector *packages);
