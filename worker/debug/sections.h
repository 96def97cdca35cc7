// The DWARF sections of one file: decompressed and opened for libdw, and compressed again.
#pragma once

#include <elfutils/libdw.h>

#include "common/base/cursor.h"
#include "common/base/parallel.h"
#include "common/elf/debug_data.h"
#include "common/writer/section_table.h"

// Those that hold addresses, or lead to them.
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
  DWARF_LINE_STR, // It is only read.
  DWARF_SECTION_COUNT,
};

struct dwarf_sections {
  Elf *elf;
  Dwarf *readers[MOST_LANES];            // One for each thread, since even reading changes it.
  struct bytes old[DWARF_SECTION_COUNT]; // Decompressed. libdw's pointers lead into these.
  uint32_t compression;                  // The ELFCOMPRESS_ type of .debug_info, or zero.
  // gdb 13 crashes on a reference from one unit to another if there is a .debug_types. It searches
  // the units of both sections by offset, as if they were one sorted list.
  bool keeps_units_apart;
  struct dwarf_sections *shared; // Those of its `dwz` file, for the first reader. May be NULL.
};

// With several threads, `arena` needs a lock. Close it even after a failure.
bool dwarf_sections_open(const struct image *image, unsigned threads, struct arena *arena,
                         struct dwarf_sections *sections, struct error *error);
// Opens the file into which dwz has moved common entries. They stay unknown if it is NULL or
// damaged.
void dwarf_sections_share(struct dwarf_sections *sections, const struct image *shared,
                          struct arena *arena);
void dwarf_sections_close(struct dwarf_sections *sections);

// A cursor at `offset` in an old section.
struct cursor dwarf_cursor(const struct dwarf_sections *sections, enum dwarf_section section,
                           uint64_t offset);

// The ELFCOMPRESS_ type, or zero.
uint32_t section_compression(const struct section *section);
// Borrows the bytes of a section that is not compressed.
bool section_expand(const struct section *section, struct arena *arena, struct bytes *plain,
                    struct error *error);

// A section as it is to be stored. It lies in `plain`, or in its arena.
struct packed_section {
  struct bytes bytes;
  bool is_compressed;
};
struct packed_section section_pack(const struct buffer *plain, uint32_t compression);
// Puts it into `table`, in place of any of that plain name.
void packed_section_put(struct section_table *table, const char *name,
                        struct packed_section packed);

extern const char *const dwarf_section_names[DWARF_SECTION_COUNT];

// Most DWARF tables start with their length, whose form says how wide their offsets are.
// Returns a cursor for the rest of the table, which `cursor` passes over.
struct cursor take_table(struct cursor *cursor, uint8_t *offset_size);
// Starts such a table, and returns what end_table() needs to fill in the length.
size_t begin_table(struct buffer *out, uint8_t offset_size);
void end_table(struct buffer *out, size_t start, uint8_t offset_size);
