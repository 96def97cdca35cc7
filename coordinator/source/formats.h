// The formats that images come in, besides lying in a tree as they are.
#pragma once

#include "coordinator/source/package/package.h"

extern const struct package_format *const package_formats[];
extern const size_t package_format_count;

// NULL if no format has it.
const struct package_manager *package_manager_named(const char *name);

// The first that recognizes the file, or NULL.
const struct package_format *package_format_of(const char *path, struct bytes start);
