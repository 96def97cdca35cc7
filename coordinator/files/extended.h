// A file's extended attributes, which hold its capabilities, access list and any signature.
#pragma once

#include "common/base/digest.h"

// Of their names and values; zero if it has none. False if they cannot be read. Follows no link.
bool extended_attributes_digest(const char *path, struct digest *digest);
