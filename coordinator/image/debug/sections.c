#include "coordinator/image/debug/sections.h"

#include <libelf.h>
#include <zlib.h>
#include <zstd.h>

#define PLAIN_PREFIX ".debug_"
// The older way to say that a section is compressed.
#define GNU_PREFIX ".zdebug_"
#define LONG_TABLE_MARK UINT32_MAX

enum {
  COMPRESS_ZSTD = 2, // ELFCOMPRESS_ZSTD, which glibc has only from 2.37 on.
  // The most that deflate can achieve. A header that claims more is taken for damage.
  LARGEST_RATIO = 1032,
  ZLIB_LEVEL = 4,
  ZSTD_LEVEL = 5,
};

static const char *const names[DWARF_SECTION_COUNT] = {
    [DWARF_INFO] = ".debug_info",         [DWARF_ABBREV] = ".debug_abbrev",
    [DWARF_LINE] = ".debug_line",         [DWARF_ADDR] = ".debug_addr",
    [DWARF_ARANGES] = ".debug_aranges",   [DWARF_RANGES] = ".debug_ranges",
    [DWARF_RNGLISTS] = ".debug_rnglists", [DWARF_LOC] = ".debug_loc",
    [DWARF_LOCLISTS] = ".debug_loclists",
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

const struct section *dwarf_section_named(const struct image *image, const char *name) {
  vector_each (section, &image->sections) {
    const char *suffix = dwarf_suffix(section);
    if (suffix && !strcmp(suffix, name + strlen(PLAIN_PREFIX)))
      return section;
  }
  return NULL;
}

bool has_dwarf(const struct image *image) {
  return dwarf_section_named(image, names[DWARF_INFO]);
}

// libelf knows zstd only from 0.189 on, so it is handed the section as if it were plain.
static bool expand_zstd(Elf_Scn *handle, struct bytes packed, uint64_t size, struct arena *arena) {
  Elf64_Shdr *header = elf64_getshdr(handle);
  Elf_Data *data = elf_getdata(handle, NULL);
  if (!header || !data)
    return false;
  void *plain = arena_grow(arena, NULL, 0, size);
  if (ZSTD_decompress(plain, size, packed.data, packed.size) != size)
    return false;
  header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
  header->sh_size = data->d_size = size;
  data->d_buf = plain;
  data->d_type = ELF_T_BYTE;
  return true;
}

static bool expand(Elf_Scn *handle, const struct section *section, struct arena *arena,
                   uint32_t *compression) {
  if (section->name[1] == 'z') {
    *compression = ELFCOMPRESS_ZLIB;
    return elf_compress_gnu(handle, 0, 0) >= 0;
  }
  if (!(section->header.sh_flags & SHF_COMPRESSED))
    return true;
  struct cursor cursor = cursor_over(section->bytes, section->name);
  *compression = cursor_u32(&cursor);
  cursor_u32(&cursor);
  uint64_t size = cursor_u64(&cursor);
  cursor_u64(&cursor);
  struct bytes packed = cursor_bytes(&cursor, cursor_left(&cursor));
  if (cursor.failed || size / LARGEST_RATIO > packed.size)
    return false;
  return *compression == COMPRESS_ZSTD ? expand_zstd(handle, packed, size, arena)
                                       : elf_compress(handle, 0, 0) >= 0;
}

static bool load_section(struct dwarf_sections *sections, const struct image *image, size_t index,
                         struct arena *arena, struct error *error) {
  const struct section *section = &image->sections.items[index];
  const char *suffix = dwarf_suffix(section);
  if (!suffix)
    return true;
  Elf_Scn *handle = elf_getscn(sections->elf, index);
  uint32_t compression = 0;
  if (!handle || !expand(handle, section, arena, &compression))
    return fail(error, "%s cannot be decompressed", section->name);
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++) {
    if (strcmp(suffix, names[i] + strlen(PLAIN_PREFIX)) != 0)
      continue;
    const Elf_Data *data = elf_getdata(handle, NULL);
    if (!data || sections->old[i].size)
      return fail(error, "%s is damaged, or there are two", section->name);
    sections->old[i] = (struct bytes){data->d_buf, data->d_size};
    buffer_append(&sections->new[i], data->d_buf, data->d_size);
    if (i == DWARF_INFO)
      sections->compression = compression;
  }
  return true;
}

bool dwarf_sections_open(const struct image *image, struct arena *arena,
                         struct dwarf_sections *sections, struct error *error) {
  // A handle of its own, since decompressing changes it.
  *sections = (struct dwarf_sections){.elf = elf_begin(image->file.descriptor, ELF_C_READ, NULL)};
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
    sections->new[i].arena = arena;
  for (size_t i = 0; i < image->sections.count; i++)
    if (!load_section(sections, image, i, arena, error))
      return false;
  sections->reader = dwarf_begin_elf(sections->elf, DWARF_C_READ, NULL);
  return sections->reader || fail(error, "%s", dwarf_errmsg(-1));
}

void dwarf_sections_close(struct dwarf_sections *sections) {
  dwarf_end(sections->reader);
  elf_end(sections->elf);
}

struct cursor dwarf_cursor(const struct dwarf_sections *sections, enum dwarf_section section,
                           uint64_t offset) {
  struct cursor cursor = cursor_over(sections->old[section], names[section]);
  cursor_seek(&cursor, offset);
  return cursor;
}

// Empty if compressing fails, or gains nothing.
static struct bytes compressed(struct bytes plain, uint32_t type, struct arena *arena) {
  Elf64_Chdr header = {.ch_type = type, .ch_size = plain.size, .ch_addralign = 1};
  uint8_t *out = arena_grow(arena, NULL, 0, sizeof header + plain.size);
  memcpy(out, &header, sizeof header);
  unsigned long size = plain.size;
  if (type == COMPRESS_ZSTD) {
    size = ZSTD_compress(out + sizeof header, size, plain.data, plain.size, ZSTD_LEVEL);
    size = ZSTD_isError(size) ? 0 : size;
  } else if (compress2(out + sizeof header, &size, plain.data, plain.size, ZLIB_LEVEL) != Z_OK) {
    size = 0;
  }
  return (struct bytes){out, size ? sizeof header + size : 0};
}

bool lone_section_read(const struct image *image, const char *name, struct arena *arena,
                       struct lone_section *section, struct error *error) {
  *section = (struct lone_section){.name = name};
  const struct section *stored = dwarf_section_named(image, name);
  if (!stored)
    return true;
  Elf *elf = elf_begin(image->file.descriptor, ELF_C_READ, NULL);
  Elf_Scn *handle = elf_getscn(elf, (size_t)(stored - image->sections.items));
  const Elf_Data *data = handle && expand(handle, stored, arena, &section->compression)
                             ? elf_getdata(handle, NULL)
                             : NULL;
  if (data)
    section->bytes = (struct bytes){arena_copy(arena, data->d_buf, data->d_size), data->d_size};
  elf_end(elf);
  return section->bytes.size || fail(error, "%s cannot be decompressed", stored->name);
}

void lone_section_store(const struct lone_section *section, struct arena *arena,
                        struct section_table *table) {
  struct bytes packed = {0};
  if (section->compression)
    packed = compressed(section->bytes, section->compression, arena);
  section_table_drop(table, arena_format(arena, ".z%s", section->name + 1));
  Elf64_Shdr *header =
      &section_table_put(table, section->name, SHT_PROGBITS, packed.size ? packed : section->bytes)
           ->header;
  if (packed.size) {
    header->sh_flags |= SHF_COMPRESSED;
    header->sh_addralign = _Alignof(Elf64_Chdr);
  }
}

void dwarf_sections_store(const struct dwarf_sections *sections, struct arena *arena,
                          struct section_table *table) {
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++) {
    struct lone_section section = {names[i], buffer_bytes(&sections->new[i]),
                                   sections->compression};
    if (!bytes_equal(section.bytes, sections->old[i]))
      lone_section_store(&section, arena, table);
  }
}

struct cursor take_table(struct cursor *cursor, uint8_t *offset_size) {
  uint64_t length = cursor_u32(cursor);
  *offset_size = length == LONG_TABLE_MARK ? sizeof(uint64_t) : sizeof(uint32_t);
  return cursor_take(cursor, length == LONG_TABLE_MARK ? cursor_u64(cursor) : length);
}

size_t begin_table(struct buffer *out, uint8_t offset_size) {
  if (offset_size == sizeof(uint64_t))
    buffer_integer(out, LONG_TABLE_MARK, sizeof(uint32_t));
  buffer_integer(out, 0, offset_size);
  return out->size;
}

void end_table(struct buffer *out, size_t start, uint8_t offset_size) {
  store_le(out->data + start - offset_size, out->size - start, offset_size);
}
