// Symbol versions: those that an image needs of others, and those that it defines.
#pragma once

#include "common/elf/image.h"

#define GLIBC_SONAME "libc.so.6"
// glibc defines it from 2.36 on, and loads no file with RELR relocations that does not need it.
#define RELR_VERSION "GLIBC_ABI_DT_RELR"

struct version_need {
  const char *file;
  const char *name;
  Elf64_Vernaux entry;
  size_t offset;      // Of that entry, in the section.
  size_t file_offset; // Of the file's Elf64_Verneed.
};
typedef VECTOR(struct version_need) version_need_vector;

struct version_definition {
  const char *name;
  uint16_t index;
};
typedef VECTOR(struct version_definition) version_definition_vector;

// Both follow the links, as a loader does. They return false if the table is damaged, or is not
// where its tag says.
bool image_version_needs(const struct image *image, struct arena *arena,
                         version_need_vector *needs);
bool image_version_definitions(const struct image *image, struct arena *arena,
                               version_definition_vector *definitions);

// N if the needs hold GLIBC_2.N and none later, weak ones aside. Zero if they hold no such version.
unsigned long latest_glibc_needed(const version_need_vector *needs);

// The table of that type that starts where the tag says and is loaded whole, or NULL.
const struct section *image_tagged_table(const struct image *image, int64_t tag, uint32_t type);
