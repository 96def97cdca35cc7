// Decides where commands see the files of packages.
#pragma once

#include "coordinator/batch/package.h"

struct unpacked {
  const struct package *package;
  const struct shelved_package *shelved; // Not its own member, if only commands need it.
};
typedef VECTOR(struct unpacked) unpacked_vector;

// Tells each member's candidate its places. Packages that only commands need are taken onto the
// shelf and added to the list, so tidy the shelf afterwards.
bool install_packages(struct batch *batch, unpacked_vector *packages);
