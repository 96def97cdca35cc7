#include "worker/debug/sections.h"

#include <libelf.h>
#include <zlib.h>
#include <zstd.h>

#define LONG_TABLE_MARK UINT32_MAX

enum {
  COMPRESS_ZSTD = 2, // ELFCOMPRESS_ZSTD, which glibc has only from 2.37 on.
  // The most that deflate can achieve. A header that claims more is taken for damage.
  LARGEST_RATIO = 1032,
  ZLIB_LEVEL = 4,
  ZSTD_LEVEL = 5,
};

const char *const dwarf_section_names[DWARF_SECTION_COUNT] = {
    [DWARF_INFO] = ".debug_info",         [DWARF_ABBREV] = ".debug_abbrev",
    [DWARF_LINE] = ".debug_line",         [DWARF_ADDR] = ".debug_addr",
    [DWARF_ARANGES] = ".debug_aranges",   [DWARF_RANGES] = ".debug_ranges",
    [DWARF_RNGLISTS] = ".debug_rnglists", [DWARF_LOC] = ".debug_loc",
    [DWARF_LOCLISTS] = ".debug_loclists",
};

// A handle of its own, since decompressing changes it.
static Elf *open_changeable(const struct image *image) {
  return elf_begin(image->file.descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
}

// Has libelf take the section for a plain one with this content.
static bool substitute(Elf_Scn *handle, struct bytes plain) {
  Elf64_Shdr *header = elf64_getshdr(handle);
  Elf_Data *data = elf_getdata(handle, NULL);
  if (!header || !data)
    return false;
  header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
  header->sh_size = data->d_size = plain.size;
  data->d_buf = (void *)plain.data;
  data->d_type = ELF_T_BYTE;
  return true;
}

static uint32_t compression_of(const struct section *section) {
  if (!is_compressed_dwarf(section))
    return 0;
  struct cursor cursor = cursor_over(section->bytes, section->name);
  return section->name[1] == 'z' ? ELFCOMPRESS_ZLIB : cursor_u32(&cursor);
}

static bool expand(Elf_Scn *handle, const struct section *section, struct arena *arena) {
  if (!is_compressed_dwarf(section))
    return true;
  if (section->name[1] == 'z')
    return elf_compress_gnu(handle, 0, 0) >= 0;
  struct cursor cursor = cursor_over(section->bytes, section->name);
  cursor_seek(&cursor, offsetof(Elf64_Chdr, ch_size));
  uint64_t size = cursor_u64(&cursor);
  cursor_u64(&cursor);
  struct bytes packed = cursor_bytes(&cursor, cursor_left(&cursor));
  if (cursor.failed || size / LARGEST_RATIO > packed.size)
    return false;
  if (compression_of(section) != COMPRESS_ZSTD)
    return elf_compress(handle, 0, 0) >= 0;
  // libelf knows zstd only from 0.189 on.
  void *plain = arena_grow(arena, NULL, 0, size);
  return ZSTD_decompress(plain, size, packed.data, packed.size) == size &&
         substitute(handle, (struct bytes){plain, size});
}

static bool load_section(struct dwarf_sections *sections, const struct image *image, size_t index,
                         struct bytes expanded, struct arena *arena, struct error *error) {
  const struct section *section = &image->sections.items[index];
  if (!is_dwarf(section))
    return true;
  Elf_Scn *handle = elf_getscn(sections->elf, index);
  if (!handle || !(expanded.size ? substitute(handle, expanded) : expand(handle, section, arena)))
    return fail(error, "%s cannot be decompressed", section->name);
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++) {
    if (!is_dwarf_named(section, dwarf_section_names[i]))
      continue;
    const Elf_Data *data = elf_getdata(handle, NULL);
    if (!data || sections->old[i].size)
      return fail(error, "%s is damaged, or there are two", section->name);
    sections->old[i] = (struct bytes){data->d_buf, data->d_size};
    if (i == DWARF_INFO)
      sections->compression = compression_of(section);
  }
  return true;
}

bool dwarf_sections_open(const struct image *image, const struct bytes *expanded,
                         struct arena *arena, struct dwarf_sections *sections,
                         struct error *error) {
  *sections = (struct dwarf_sections){.elf = open_changeable(image)};
  for (size_t i = 0; i < image->sections.count; i++)
    if (!load_section(sections, image, i, expanded ? expanded[i] : (struct bytes){0}, arena, error))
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
  struct cursor cursor = cursor_over(sections->old[section], dwarf_section_names[section]);
  cursor_seek(&cursor, offset);
  return cursor;
}

bool lone_section_open(const struct image *image, const struct section *stored, struct arena *arena,
                       struct lone_section *section, struct error *error) {
  *section = (struct lone_section){open_changeable(image), .compression = compression_of(stored)};
  Elf_Scn *handle = elf_getscn(section->elf, (size_t)(stored - image->sections.items));
  const Elf_Data *data = handle && expand(handle, stored, arena) ? elf_getdata(handle, NULL) : NULL;
  if (!data)
    return fail(error, "%s cannot be decompressed", stored->name);
  section->bytes = (struct bytes){data->d_buf, data->d_size};
  return true;
}

void lone_section_close(struct lone_section *section) {
  elf_end(section->elf);
}

// Fails if that gains nothing.
static bool compress_section(struct bytes plain, uint32_t type, struct buffer *out) {
  Elf64_Chdr header = {.ch_type = type, .ch_size = plain.size, .ch_addralign = 1};
  buffer_append(out, &header, sizeof header);
  uint8_t *room = buffer_extend(out, plain.size);
  unsigned long size = plain.size;
  if (type == COMPRESS_ZSTD) {
    size = ZSTD_compress(room, size, plain.data, plain.size, ZSTD_LEVEL);
    size = ZSTD_isError(size) ? 0 : size;
  } else if (compress2(room, &size, plain.data, plain.size, ZLIB_LEVEL) != Z_OK) {
    size = 0;
  }
  out->size = sizeof header + size;
  return size;
}

struct bytes section_pack(struct buffer *plain, uint32_t compression) {
  struct buffer compressed = {.arena = plain->arena};
  bool is_compressed =
      compression && compress_section(buffer_bytes(plain), compression, &compressed);
  struct buffer *packed = is_compressed ? &compressed : plain;
  buffer_integer(packed, is_compressed, 1);
  return buffer_bytes(packed);
}

void packed_section_put(struct section_table *table, const char *name, struct bytes packed) {
  struct bytes content = {packed.data, packed.size - 1};
  bool is_compressed = packed.data[content.size];
  section_table_drop(table, arena_format(table->arena, ".z%s", name + 1));
  Elf64_Shdr *header = &section_table_put(table, name, SHT_PROGBITS, content)->header;
  if (is_compressed) {
    header->sh_flags |= SHF_COMPRESSED;
    header->sh_addralign = _Alignof(Elf64_Chdr);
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
