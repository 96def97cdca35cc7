// The start of a debug file for an output, and the output's link to it.
#pragma once

#include "common/writer/section_table.h"

// Starts the empty `file` as a debug file for the reopened `output`. The table has the output's
// loaded sections, emptied but for the notes, and the unloaded ones of `debug`.
bool debug_file_begin(const struct section_table *output, const struct image *debug, int file,
                      struct section_table *table, struct error *error);

// Adds to the output a link to the finished `debug_file`.
bool debug_link_add(struct section_table *output, const char *name, int debug_file,
                    struct error *error);
