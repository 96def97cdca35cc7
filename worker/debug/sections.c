#include "worker/debug/sections.h"

#include <endian.h>
#include <libelf.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "common/base/numbers.h"

#define LONG_TABLE_MARK UINT32_MAX
#define GNU_MAGIC "ZLIB" // Starts a .zdebug section. Its plain size follows, big-endian.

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
    [DWARF_LOCLISTS] = ".debug_loclists", [DWARF_LINE_STR] = ".debug_line_str",
};

// Has libelf take the section for a plain one with this content.
static bool substitute(Elf_Scn *handle, struct bytes plain) {
  Elf64_Shdr *header = elf64_getshdr(handle);
  Elf_Data *raw = elf_rawdata(handle, NULL);  // Newer versions of libdw read this,
  Elf_Data *data = elf_getdata(handle, NULL); // and older ones this.
  if (!header || !raw || !data)
    return false;
  header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
  header->sh_size = raw->d_size = data->d_size = plain.size;
  raw->d_buf = data->d_buf = (void *)plain.data;
  raw->d_type = data->d_type = ELF_T_BYTE;
  return true;
}

uint32_t section_compression(const struct section *section) {
  if (!is_compressed_dwarf(section))
    return 0;
  struct cursor cursor = cursor_over(section->bytes, section->name);
  return section->name[1] == 'z' ? ELFCOMPRESS_ZLIB : cursor_u32(&cursor);
}

// Passes over the header of a compressed section.
static uint64_t read_plain_size(const struct section *section, struct cursor *cursor) {
  if (section->name[1] == 'z') {
    cursor->failed |= !bytes_start_with(cursor_bytes(cursor, strlen(GNU_MAGIC)), GNU_MAGIC);
    return be64toh(cursor_u64(cursor));
  }
  cursor_seek(cursor, offsetof(Elf64_Chdr, ch_size));
  uint64_t size = cursor_u64(cursor);
  cursor_seek(cursor, sizeof(Elf64_Chdr));
  return size;
}

// There may be several streams in a row. zlib counts in 32 bits, so it gets them in portions.
static bool inflate_streams(struct bytes packed, uint8_t *plain, uint64_t size) {
  z_stream stream = {.next_in = (uint8_t *)packed.data};
  stream.next_out = plain;
  const uint8_t *end = packed.data + packed.size;
  int status = inflateInit(&stream);
  while (stream.next_in < end && (status == Z_OK || status == Z_STREAM_END)) {
    if (status == Z_STREAM_END)
      inflateReset(&stream);
    stream.avail_in = (uInt)min_u64((uint64_t)(end - stream.next_in), UINT32_MAX);
    stream.avail_out = (uInt)min_u64((uint64_t)(plain + size - stream.next_out), UINT32_MAX);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  return (status == Z_STREAM_END || !packed.size) && stream.next_out == plain + size;
}

// libelf cannot work on several threads, and knows zstd only from 0.189 on.
static bool decompress(uint32_t type, struct bytes packed, uint8_t *plain, uint64_t size) {
  if (type == COMPRESS_ZSTD)
    return ZSTD_decompress(plain, size, packed.data, packed.size) == size;
  return type == ELFCOMPRESS_ZLIB && inflate_streams(packed, plain, size);
}

bool section_expand(const struct section *section, struct arena *arena, struct bytes *plain,
                    struct error *error) {
  *plain = section->bytes;
  if (!is_compressed_dwarf(section))
    return true;
  struct cursor cursor = cursor_over(section->bytes, section->name);
  uint64_t size = read_plain_size(section, &cursor);
  struct bytes packed = cursor_bytes(&cursor, cursor_left(&cursor));
  bool is_plausible = !cursor.failed && size / LARGEST_RATIO <= packed.size;
  uint8_t *room = is_plausible ? arena_grow(arena, NULL, 0, size) : NULL;
  *plain = (struct bytes){room, size};
  return (room && decompress(section_compression(section), packed, room, size)) ||
         fail(error, "%s cannot be decompressed", section->name);
}

struct expansion {
  const struct image *image;
  struct arena *arena;
  struct bytes *plain; // For each section.
};

static bool expand_item(void *context, size_t index, unsigned lane, struct error *error) {
  const struct expansion *all = context;
  (void)lane;
  return section_expand(&all->image->sections.items[index], all->arena, &all->plain[index], error);
}

static bool load_section(struct dwarf_sections *sections, const struct section *section,
                         Elf_Scn *handle, struct bytes plain, struct error *error) {
  if (is_compressed_dwarf(section) && !substitute(handle, plain))
    return fail(error, "%s cannot be decompressed", section->name);
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++) {
    if (!is_dwarf_named(section, dwarf_section_names[i]))
      continue;
    const Elf_Data *data = elf_getdata(handle, NULL);
    if (!data || sections->old[i].size)
      return fail(error, "%s is damaged, or there are two", section->name);
    sections->old[i] = (struct bytes){data->d_buf, data->d_size};
    if (i == DWARF_INFO)
      sections->compression = section_compression(section);
  }
  return true;
}

bool dwarf_sections_open(const struct image *image, unsigned threads, struct arena *arena,
                         struct dwarf_sections *sections, struct error *error) {
  // A handle of its own, since substitute() changes it.
  *sections = (struct dwarf_sections){
      .elf = elf_begin(image->file.descriptor, ELF_C_READ_MMAP_PRIVATE, NULL),
      .keeps_units_apart = dwarf_section_named(image, ".debug_types") != NULL};
  size_t count = image->sections.count;
  struct expansion all = {image, arena, arena_new_array(arena, struct bytes, count)};
  if (!parallel_run(threads, &(struct parallel_work){count, &all, expand_item, NULL}, error))
    return false;
  for (size_t i = 0; i < count; i++)
    if (!load_section(sections, &image->sections.items[i], elf_getscn(sections->elf, i),
                      all.plain[i], error))
      return false;
  for (size_t lane = 0; lane < min_u64(max_u64(threads, 1), MOST_LANES); lane++) {
    sections->readers[lane] = dwarf_begin_elf(sections->elf, DWARF_C_READ, NULL);
    if (!sections->readers[lane])
      return fail(error, "%s", dwarf_errmsg(-1));
  }
  return true;
}

void dwarf_sections_share(struct dwarf_sections *sections, const struct image *shared,
                          struct arena *arena) {
  if (!shared)
    return;
  struct dwarf_sections *opened = arena_new_array(arena, struct dwarf_sections, 1);
  struct error ignored;
  if (!dwarf_sections_open(shared, 1, arena, opened, &ignored)) {
    dwarf_sections_close(opened);
    return;
  }
  sections->shared = opened;
  dwarf_setalt(sections->readers[0], opened->readers[0]);
}

void dwarf_sections_close(struct dwarf_sections *sections) {
  for (size_t lane = 0; lane < MOST_LANES; lane++)
    dwarf_end(sections->readers[lane]);
  elf_end(sections->elf);
  if (sections->shared)
    dwarf_sections_close(sections->shared);
}

struct cursor dwarf_cursor(const struct dwarf_sections *sections, enum dwarf_section section,
                           uint64_t offset) {
  struct cursor cursor = cursor_over(sections->old[section], dwarf_section_names[section]);
  cursor_seek(&cursor, offset);
  return cursor;
}

// Fails if that gains nothing.
static bool compress_section(struct bytes plain, uint32_t type, struct buffer *out) {
  Elf64_Chdr header = {.ch_type = type, .ch_size = plain.size, .ch_addralign = 1};
  buffer_append(out, &header, sizeof header);
  uint8_t *room = buffer_extend(out, plain.size);
  unsigned long size = plain.size;
  if (type == COMPRESS_ZSTD) {
    size = ZSTD_compress(room, size, plain.data, plain.size, ZSTD_LEVEL);
    if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
      out_of_memory();
    size = ZSTD_isError(size) ? 0 : size;
  } else {
    int status = compress2(room, &size, plain.data, plain.size, ZLIB_LEVEL);
    if (status == Z_MEM_ERROR)
      out_of_memory();
    size = status == Z_OK ? size : 0;
  }
  out->size = sizeof header + size;
  return size;
}

struct packed_section section_pack(const struct buffer *plain, uint32_t compression) {
  struct buffer compressed = {.arena = plain->arena};
  bool is_compressed =
      compression && compress_section(buffer_bytes(plain), compression, &compressed);
  return (struct packed_section){buffer_bytes(is_compressed ? &compressed : plain), is_compressed};
}

void packed_section_put(struct section_table *table, const char *name,
                        struct packed_section packed) {
  section_table_drop(table, arena_format(table->arena, ".z%s", name + 1));
  Elf64_Shdr *header = &section_table_put(table, name, SHT_PROGBITS, packed.bytes)->header;
  if (packed.is_compressed) {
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
