// The output's .symtab, which names the copies for profilers and debuggers.
#pragma once

#include "common/model/address_map.h"
#include "common/writer/section_table.h"

// Of a table for a stripped file. It must repeat every export, since gdb, libdw and binutils pass
// over .dynsym once there is a .symtab.
#define LARGEST_ADDED_TABLE (1 << 20)

// Puts into `table` the symbols of `image`, which is the input or its debug file, and those of the
// copies. A stripped image gets a table only if it is small, and names an exported function's copy.
bool symbol_table_rewrite(struct section_table *table, const struct image *image,
                          const struct address_map *map, struct error *error);

// The index of the section of code that holds `address`.
uint16_t code_section_at(const struct section_table *table, uint64_t address);
