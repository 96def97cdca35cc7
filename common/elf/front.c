#include "common/elf/front.h"

bool is_loader_table(const struct section *section) {
  static const uint32_t types[] = {SHT_HASH,        SHT_GNU_HASH,   SHT_DYNSYM,
                                   SHT_STRTAB,      SHT_GNU_versym, SHT_GNU_verdef,
                                   SHT_GNU_verneed, SHT_RELA,       SHT_RELR};
  for (size_t i = 0; i < COUNT_OF(types); i++)
    if (types[i] == section->header.sh_type)
      return section->header.sh_flags & SHF_ALLOC;
  return false;
}

bool is_description(const struct section *section) {
  return section->header.sh_flags & SHF_ALLOC &&
         (section->header.sh_type == SHT_NOTE || !strcmp(section->name, ".interp"));
}

bool is_unwind_table(const struct section *section) {
  return section->header.sh_flags & SHF_ALLOC &&
         (!strcmp(section->name, ".eh_frame") || !strcmp(section->name, ".eh_frame_hdr"));
}

uint64_t end_with_padding(const struct image *image, const struct section *section) {
  uint64_t end = section->header.sh_addr + section->bytes.size;
  for (uint64_t next = end; next < end + sizeof(uint64_t); next++)
    if (image_section_at(image, next))
      return next;
  return end;
}
