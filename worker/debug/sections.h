// The DWARF sections of one file: decompressed and opened for libdw, and compressed again.
#pragma once

#include <elfutils/libdw.h>

#include "common/base/cursor.h"
#include "common/elf/debug_data.h"
#include "common/model/debug_task.h"
#include "common/writer/section_table.h"

struct dwarf_sections {
  Elf *elf;
  Dwarf *reader;
  struct bytes old[DWARF_SECTION_COUNT]; // Decompressed. libdw's pointers lead into these.
  uint32_t compression;                  // The ELFCOMPRESS_ type of .debug_info, or zero.
};

// `expanded` may be NULL, or hold for each section of the image what an earlier task decompressed.
// Close it even after a failure.
bool dwarf_sections_open(const struct image *image, const struct bytes *expanded,
                         struct arena *arena, struct dwarf_sections *sections, struct error *error);
void dwarf_sections_close(struct dwarf_sections *sections);

// A cursor at `offset` in an old section.
struct cursor dwarf_cursor(const struct dwarf_sections *sections, enum dwarf_section section,
                           uint64_t offset);

// A section that is handled on its own, without libdw.
struct lone_section {
  Elf *elf;
  struct bytes bytes; // Decompressed.
  uint32_t compression;
};

// Close it even after a failure.
bool lone_section_open(const struct image *image, const struct section *stored, struct arena *arena,
                       struct lone_section *section, struct error *error);
void lone_section_close(struct lone_section *section);

// A section as it is to be stored, and a last byte that says whether it is compressed. It lies in
// `plain`, or in its arena.
struct bytes section_pack(struct buffer *plain, uint32_t compression);
// Puts such a section into `table`, in place of any of that plain name.
void packed_section_put(struct section_table *table, const char *name, struct bytes packed);

extern const char *const dwarf_section_names[DWARF_SECTION_COUNT];

// Most DWARF tables start with their length, whose form says how wide their offsets are.
// Returns a cursor for the rest of the table, which `cursor` passes over.
struct cursor take_table(struct cursor *cursor, uint8_t *offset_size);
// Starts such a table, and returns what end_table() needs to fill in the length.
size_t begin_table(struct buffer *out, uint8_t offset_size);
void end_table(struct buffer *out, size_t start, uint8_t offset_size);
