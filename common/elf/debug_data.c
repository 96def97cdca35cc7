#include "common/elf/debug_data.h"

#include <sys/stat.h>
#include <zlib.h>

#define PLAIN_PREFIX ".debug_"
// The older way to say that a section is compressed.
#define GNU_PREFIX ".zdebug_"

enum {
  CHECKSUM_CHUNK = 64 << 10,
};

// "info" for .debug_info and .zdebug_info. NULL for a section that is not DWARF.
static const char *dwarf_suffix(const struct section *section) {
  if (section->header.sh_flags & SHF_ALLOC || !section->bytes.size)
    return NULL;
  if (!strncmp(section->name, PLAIN_PREFIX, strlen(PLAIN_PREFIX)))
    return section->name + strlen(PLAIN_PREFIX);
  return strncmp(section->name, GNU_PREFIX, strlen(GNU_PREFIX))
             ? NULL
             : section->name + strlen(GNU_PREFIX);
}

bool is_dwarf(const struct section *section) {
  return dwarf_suffix(section);
}

bool is_dwarf_named(const struct section *section, const char *name) {
  const char *suffix = dwarf_suffix(section);
  return suffix && !strcmp(suffix, name + strlen(PLAIN_PREFIX));
}

bool is_compressed_dwarf(const struct section *section) {
  return is_dwarf(section) &&
         (section->name[1] == 'z' || section->header.sh_flags & SHF_COMPRESSED);
}

const struct section *dwarf_section_named(const struct image *image, const char *name) {
  vector_each (section, &image->sections)
    if (is_dwarf_named(section, name))
      return section;
  return NULL;
}

bool has_dwarf(const struct image *image) {
  return dwarf_section_named(image, ".debug_info");
}

bool has_mini(const struct image *image) {
  const struct section *section = image_section_named(image, MINI_SECTION);
  return section && section->bytes.size && !(section->header.sh_flags & SHF_ALLOC);
}

bool debug_link_checksum(int file, uint32_t *checksum, struct error *error) {
  struct stat status;
  if (fstat(file, &status))
    return fail_errno(error, "cannot read");
  uint8_t chunk[CHECKSUM_CHUNK];
  *checksum = 0;
  for (uint64_t done = 0; done < (uint64_t)status.st_size; done += sizeof chunk) {
    size_t size = min_u64((uint64_t)status.st_size - done, sizeof chunk);
    if (!read_exactly(file, done, chunk, size, error))
      return false;
    *checksum = (uint32_t)crc32(*checksum, chunk, (unsigned)size);
  }
  return true;
}
