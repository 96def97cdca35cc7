// Binary RPM packages, of format 4. librpm reads their headers and payloads, and writes their
// headers. Only those parts of it are used that need no configuration, database or privilege.
#pragma once

#include "coordinator/source/package/package.h"

#define DELTA_REASON "it is a delta RPM, which holds no whole files; submit the full package"

extern const struct package_format rpm_format;

// Two of its members.
bool rpm_list(const char *package, struct extraction *extraction, struct error *error);
bool rpm_rebuild(const struct rebuilding *rebuilding, struct error *error);
