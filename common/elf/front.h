// The front of an image: the sections that linkers put after the program headers, and that loaders
// find through headers and tags. They are the only ones that an output may have elsewhere.
#pragma once

#include "common/elf/image.h"

// A loaded table of hashes, symbols, strings, versions or relocations.
bool is_loader_table(const struct section *section);

// .interp or a loaded note.
bool is_description(const struct section *section);
