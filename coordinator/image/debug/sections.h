// The DWARF sections of one file: opened for libdw, and for those that hold addresses, a copy that
// can be changed and extended.
#pragma once

#include <elfutils/libdw.h>

#include "common/base/cursor.h"
#include "common/writer/section_table.h"

enum dwarf_section {
  DWARF_INFO,
  DWARF_ABBREV,
  DWARF_LINE,
  DWARF_ADDR,
  DWARF_ARANGES,
  DWARF_RANGES,
  DWARF_RNGLISTS,
  DWARF_LOC,
  DWARF_LOCLISTS,
  DWARF_SECTION_COUNT,
};

struct dwarf_sections {
  Elf *elf;
  Dwarf *reader;
  struct bytes old[DWARF_SECTION_COUNT]; // Decompressed. libdw's pointers lead into these.
  struct buffer new[DWARF_SECTION_COUNT];
  uint32_t compression; // The ELFCOMPRESS_ type of .debug_info, or zero.
};

bool has_dwarf(const struct image *image);

// Close it even after a failure.
bool dwarf_sections_open(const struct image *image, struct arena *arena,
                         struct dwarf_sections *sections, struct error *error);
void dwarf_sections_close(struct dwarf_sections *sections);

// A cursor at `offset` in an old section.
struct cursor dwarf_cursor(const struct dwarf_sections *sections, enum dwarf_section section,
                           uint64_t offset);

// Puts the changed sections into `table`, compressed as the input's were.
void dwarf_sections_store(const struct dwarf_sections *sections, struct arena *arena,
                          struct section_table *table);

// A section that is handled on its own, without libdw.
struct lone_section {
  const char *name;
  struct bytes bytes; // Decompressed.
  uint32_t compression;
};

// The DWARF section of that plain name, however it is compressed, or NULL.
const struct section *dwarf_section_named(const struct image *image, const char *name);
bool lone_section_read(const struct image *image, const char *name, struct arena *arena,
                       struct lone_section *section, struct error *error);
void lone_section_store(const struct lone_section *section, struct arena *arena,
                        struct section_table *table);

// Most DWARF tables start with their length, whose form says how wide their offsets are.
// Returns a cursor for the rest of the table, which `cursor` passes over.
struct cursor take_table(struct cursor *cursor, uint8_t *offset_size);
// Starts such a table, and returns what end_table() needs to fill in the length.
size_t begin_table(struct buffer *out, uint8_t offset_size);
void end_table(struct buffer *out, size_t start, uint8_t offset_size);
