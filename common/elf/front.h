// The front of an image: the sections that linkers put after the program headers, and that loaders
// find through headers and tags. They and the unwind tables are the only ones that an output may
// have elsewhere.
#pragma once

#include "common/elf/image.h"

// A loaded table of hashes, symbols, strings, versions or relocations.
bool is_loader_table(const struct section *section);

// .interp or a loaded note.
bool is_description(const struct section *section);

// A loaded .eh_frame or .eh_frame_hdr.
bool is_unwind_table(const struct section *section);

// The address at which a loaded section ends, with the few bytes that align the next one.
uint64_t end_with_padding(const struct image *image, const struct section *section);
