// A finished output as a table again, so that its unloaded sections can be changed.
#pragma once

#include "common/writer/section_table.h"

// The table borrows from both images. Written as it is, it gives the bytes of `output`.
struct section_table section_table_reopen(const struct image *input, const struct image *output,
                                          struct arena *arena);

// Copies what the table borrows from the output, so that it can be written over that very file.
void section_table_detach(struct section_table *table);
