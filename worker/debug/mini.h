// MiniDebugInfo: a small debug file, compressed with xz, in a section of a stripped image. On
// Fedora and RHEL it holds the function symbols that .dynsym lacks.
#pragma once

#include "common/elf/debug_data.h"
#include "common/model/address_map.h"
#include "common/writer/section_table.h"

// Unpacks and opens that of `image`. Fails if it is damaged, too large, or of another build.
bool mini_open(const struct image *image, struct image *mini, struct error *error);

// Packs the finished `file` into the output's section.
bool mini_store(int file, struct section_table *output, struct error *error);

enum export_choice {
  COPIED_EXPORTS,
  ALL_EXPORTS,
};

// As symbol_table_rewrite(), for the symbols of `mini` together with exports of `image`.
bool mini_symbols_put(struct section_table *table, const struct image *image,
                      const struct image *mini, const struct address_map *map,
                      enum export_choice choice, struct error *error);
