// Debian packages. A rebuilt one carries everything else over: order, owners, modes and times.
#pragma once

#include "coordinator/source/package/package.h"

extern const struct package_format deb_format;

// Two of its members.
bool deb_list(const char *package, struct extraction *extraction, struct error *error);
bool deb_rebuild(const struct rebuilding *rebuilding, struct error *error);
