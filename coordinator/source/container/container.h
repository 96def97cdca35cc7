// Archives of container images, from `docker save` or in OCI layout. A rebuilt one has one more
// layer for each image with outputs. Since "image" means an ELF file in bfarm, the code calls those
// containers.
#pragma once

#include "coordinator/source/package/package.h"

extern const struct package_format container_format;

// Two of its members.
bool container_list(const char *package, struct extraction *extraction, struct error *error);
bool container_rebuild(const struct rebuilding *rebuilding, struct error *error);
