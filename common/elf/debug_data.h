// Which debug data a file has, as far as its section headers tell. Only workers read the content.
#pragma once

#include "common/elf/image.h"

#define DEBUG_LINK_SECTION ".gnu_debuglink"
#define SHARED_LINK_SECTION ".gnu_debugaltlink"
#define MINI_SECTION ".gnu_debugdata"
#define PROBE_SECTION ".note.stapsdt"

enum {
  DEBUG_LINK_ALIGNMENT = 4, // Of the checksum, which follows the name.
};

bool is_dwarf(const struct section *section);
// Whether it is the DWARF section of that plain name, however it is compressed.
bool is_dwarf_named(const struct section *section, const char *name);
bool is_compressed_dwarf(const struct section *section);
// NULL if there is none.
const struct section *dwarf_section_named(const struct image *image, const char *name);

bool has_dwarf(const struct image *image);
bool has_mini(const struct image *image);

// What a debug link holds to know its file by.
bool debug_link_checksum(int file, uint32_t *checksum, struct error *error);
