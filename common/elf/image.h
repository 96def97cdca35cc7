// A read-only view of one 64-bit little-endian ELF program or library.
// Opening checks that every header, segment and section lies inside the file, so users of the
// view need no such checks. All pointers last until image_close().
#pragma once

#include "common/base/elf_numbers.h"
#include "common/base/file.h"
#include "common/base/vector.h"

enum {
  SMALLEST_PAGE = 4096,
  MOST_PROGRAM_HEADERS = 4096 / sizeof(Elf64_Phdr), // Older kernels read no more.
};

struct section {
  const char *name;
  Elf64_Shdr header;
  struct bytes bytes; // Empty for SHT_NOBITS.
};

struct image {
  struct arena arena;
  struct mapped_file file;
  struct Elf *elf;
  Elf64_Ehdr header;
  VECTOR(Elf64_Phdr) segments;
  VECTOR(struct section) sections; // By section index.
  VECTOR(Elf64_Dyn) dynamic;       // Without the DT_NULL.
  struct bytes build_id;
  uint64_t loaded_end; // Where its last PT_LOAD ends. Zero if it is `debug_only`.
  bool position_independent;
  bool debug_only; // A separate debug file: its code is left out, and no address has bytes.
};

// What the first bytes of a file say.
enum image_kind {
  IMAGE_NOT_ELF,
  IMAGE_NOT_LOADABLE, // An object file, kernel module or core dump.
  IMAGE_FOREIGN,      // A 32-bit or big-endian program or library.
  IMAGE_KERNEL,       // A kernel or firmware, which starts where no process has memory.
  IMAGE_LOADABLE,
};
enum image_kind image_kind_of(struct bytes start);

// Fails unless the file is IMAGE_LOADABLE and sound. Messages leave the path out.
bool image_open(const char *path, struct image *image, struct error *error);
// The descriptor stays the caller's.
bool image_open_descriptor(int descriptor, struct image *image, struct error *error);
// Opens any 64-bit ELF file, such as one that dwz makes. It gets no segments.
bool image_open_sections(const char *path, struct image *image, struct error *error);
void image_close(struct image *image);

const struct section *image_section_named(const struct image *image, const char *name);
const struct section *image_section_of_type(const struct image *image, uint32_t type);
// The allocated section with file content that holds `address`, or NULL.
const struct section *image_section_at(const struct image *image, uint64_t address);
const Elf64_Phdr *image_segment_of_type(const struct image *image, uint32_t type);
bool image_dynamic_value(const struct image *image, int64_t tag, uint64_t *value);
bool image_has_tag(const struct image *image, int64_t tag);
// The PT_LOAD whose memory holds `address`, or NULL.
const Elf64_Phdr *image_load_at(const struct image *image, uint64_t address);

// The file's bytes from `address` to the end of its PT_LOAD. Empty if no file byte maps there.
struct bytes image_bytes_at(const struct image *image, uint64_t address);
// Whether the program cannot write the range once it is relocated: read-only or RELRO.
bool image_is_constant(const struct image *image, uint64_t address, uint64_t size);

// Whether the text is somewhere in .rodata.
bool image_has_text(const struct image *image, const char *text);

struct note {
  const char *owner;
  uint32_t type;
  struct bytes content; // Points into the file.
};
typedef VECTOR(struct note) note_vector;
// From all SHT_NOTE sections, or from PT_NOTE segments if the file has no sections.
note_vector image_notes(const struct image *image, struct arena *arena);

// The string at `offset` in a string table, or NULL if it does not end inside the table.
const char *string_at(struct bytes table, uint64_t offset);
