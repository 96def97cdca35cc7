// The output's .symtab, which names the copies for profilers and debuggers.
#pragma once

#include "common/model/address_map.h"
#include "coordinator/container/section_table.h"

// Puts into `table` the symbols of `image`, which is the input or its debug file, and those of the
// copies. A stripped image gets a table only if it exports a function that was copied.
bool symbol_table_rewrite(struct section_table *table, const struct image *image,
                          const struct address_map *map, struct error *error);

// The patch that sends the old entry of `function` to its copy, or NULL.
const struct mapped_patch *entry_patch_of(const struct address_map *map,
                                          const struct mapped_function *function);
