// The headers of an ELF file that is being written, and the content of its unloaded sections.
// Loaded sections come first, so that changes to the others never renumber them.
#pragma once

#include "common/elf/image.h"

#define RUNTIME_TEXT_SECTION ".bfarm.text.runtime"

struct output_section {
  const char *name;
  Elf64_Shdr header;            // sh_link counts dropped sections too.
  const struct section *origin; // The input's section that it continues, or NULL.
  struct bytes bytes;           // To be written. Empty for what is in the file already.
  bool dropped;
};

struct section_table {
  struct arena *arena;
  const struct image *source; // Bytes that lie in its file are copied without being read.
  Elf64_Ehdr header;
  VECTOR(Elf64_Phdr) segments;
  VECTOR(struct output_section) sections; // Without the table of section names.
  uint64_t unloaded_offset;               // Where the sections with `bytes` start.
};

// NULL if there is none, or it is dropped. The pointer lasts until a section is added.
struct output_section *section_table_find(const struct section_table *table, const char *name);

// Sets the content of an unloaded section, which is added if need be, and is not compressed.
struct output_section *section_table_put(struct section_table *table, const char *name,
                                         uint32_t type, struct bytes bytes);
void section_table_drop(struct section_table *table, const char *name);

// For each section of `image`, the loaded section that continues it, or zero. The image is the
// input or its debug file.
index_vector section_table_renumbering(const struct section_table *table,
                                       const struct image *image);

// Adds the unloaded sections of `image` that an output keeps, after all the loaded ones.
void section_table_add_unloaded(struct section_table *table, const struct image *image);

// A finished output as a table again, so that its unloaded sections can be changed. The table
// borrows from both images. Written as it is, it gives the bytes of `output`.
struct section_table section_table_reopen(const struct image *input, const struct image *output,
                                          struct arena *arena);
// Copies what the table borrows from the output, so that it can be written over that very file.
void section_table_detach(struct section_table *table);

// Writes all headers and all `bytes`, and ends the file there.
bool section_table_write(const struct section_table *table, int output, struct error *error);
