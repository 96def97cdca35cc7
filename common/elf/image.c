#include "common/elf/image.h"

#include <libelf.h>

#include "common/base/cursor.h"

// Above what either architecture can map, and low enough that sums of addresses cannot wrap.
#define ADDRESS_LIMIT (UINT64_C(1) << 57)

enum image_kind image_kind_of(struct bytes start) {
  struct cursor cursor = cursor_over(start, "ELF header");
  cursor_bytes(&cursor, EI_NIDENT);
  uint16_t type = cursor_u16(&cursor);
  if (start.size < SELFMAG || memcmp(start.data, ELFMAG, SELFMAG) != 0)
    return IMAGE_NOT_ELF;
  if (cursor.failed)
    return IMAGE_LOADABLE; // Cut short: opening it reports the damage.
  bool big_endian = start.data[EI_DATA] == ELFDATA2MSB;
  if (big_endian)
    type = __builtin_bswap16(type);
  if (type != ET_EXEC && type != ET_DYN)
    return IMAGE_NOT_LOADABLE;
  if (big_endian || start.data[EI_CLASS] == ELFCLASS32)
    return IMAGE_FOREIGN;
  cursor_bytes(&cursor, offsetof(Elf64_Ehdr, e_entry) - offsetof(Elf64_Ehdr, e_machine));
  return cursor_u64(&cursor) >= ADDRESS_LIMIT ? IMAGE_KERNEL : IMAGE_LOADABLE;
}

const char *string_at(struct bytes table, uint64_t offset) {
  if (offset >= table.size)
    return NULL;
  const char *text = (const char *)table.data + offset;
  return !table.data[table.size - 1] || memchr(text, 0, table.size - offset) ? text : NULL;
}

static bool within(uint64_t offset, uint64_t size, uint64_t limit) {
  return offset <= limit && size <= limit - offset;
}

static bool in_file(const struct image *image, uint64_t offset, uint64_t size) {
  return within(offset, size, image->file.bytes.size);
}

static struct bytes file_range(const struct image *image, uint64_t offset, uint64_t size) {
  return size ? (struct bytes){image->file.bytes.data + offset, size} : (struct bytes){0};
}

static bool fail_in_libelf(struct error *error, const char *what) {
  return fail(error, "damaged %s: %s", what, elf_errmsg(-1));
}

static bool check_kind(const struct image *image, struct error *error) {
  static const char *const objections[] = {
      [IMAGE_NOT_ELF] = "not an ELF file",
      [IMAGE_NOT_LOADABLE] = "an ELF file, but not a program or shared library",
      [IMAGE_FOREIGN] = "not a 64-bit little-endian ELF file",
      [IMAGE_KERNEL] = "a kernel or firmware, not a program or shared library",
  };
  enum image_kind kind = image_kind_of(image->file.bytes);
  return kind == IMAGE_LOADABLE || fail(error, "%s", objections[kind]);
}

static bool read_header(struct image *image, struct error *error) {
  if (!in_file(image, 0, sizeof(Elf64_Ehdr)))
    return fail(error, "truncated inside the ELF header");
  elf_version(EV_CURRENT);
  image->elf = elf_begin(image->file.descriptor, ELF_C_READ, NULL);
  if (image->elf && elf_kind(image->elf) != ELF_K_ELF)
    return fail(error, "damaged ELF header: unknown class, byte order or version");
  const Elf64_Ehdr *header = elf64_getehdr(image->elf);
  if (!header)
    return fail_in_libelf(error, "ELF header");
  image->header = *header;
  image->position_independent = header->e_type == ET_DYN;
  return true;
}

static bool read_section(struct image *image, size_t index, struct error *error) {
  const Elf64_Shdr *header = elf64_getshdr(elf_getscn(image->elf, index));
  if (!header)
    return fail_in_libelf(error, "section headers");
  struct section section = {.name = "", .header = *header};
  if (header->sh_type != SHT_NOBITS && header->sh_type != SHT_NULL && header->sh_size) {
    if (!in_file(image, header->sh_offset, header->sh_size))
      return fail(error, "truncated or damaged: section %zu lies outside the file", index);
    section.bytes = file_range(image, header->sh_offset, header->sh_size);
  }
  if (header->sh_flags & SHF_ALLOC && !within(header->sh_addr, header->sh_size, ADDRESS_LIMIT))
    return fail(error, "section %zu lies outside a process's address space", index);
  vector_push(&image->arena, &image->sections, section);
  return true;
}

static bool name_sections(struct image *image, struct error *error) {
  size_t names;
  if (elf_getshdrstrndx(image->elf, &names) || names >= image->sections.count)
    return fail(error, "damaged ELF header: the table of section names does not exist");
  if (names == SHN_UNDEF)
    return true;
  struct bytes table = image->sections.items[names].bytes;
  for (size_t i = 1; i < image->sections.count; i++) {
    struct section *section = &image->sections.items[i];
    section->name = string_at(table, section->header.sh_name);
    if (!section->name)
      return fail(error, "damaged section %zu: its name lies outside the table of names", i);
  }
  return true;
}

static bool read_sections(struct image *image, struct error *error) {
  const Elf64_Ehdr *header = &image->header;
  if (!header->e_shoff)
    return true;
  if (header->e_shentsize != sizeof(Elf64_Shdr))
    return fail(error, "damaged ELF header: section headers of %u bytes", header->e_shentsize);
  // libelf takes a table that is cut short for no table.
  size_t count;
  if (elf_getshdrnum(image->elf, &count) || !count ||
      !in_file(image, header->e_shoff, count * sizeof(Elf64_Shdr)))
    return fail(error, "truncated or damaged: the section headers lie outside the file");
  for (size_t i = 0; i < count; i++)
    if (!read_section(image, i, error))
      return false;
  return name_sections(image, error);
}

// Stripping into a debug file keeps the headers of loaded sections, and the bytes of notes alone.
static bool is_debug_only(const struct image *image) {
  bool emptied = false;
  vector_each (section, &image->sections) {
    const Elf64_Shdr *header = &section->header;
    if (!(header->sh_flags & SHF_ALLOC) || header->sh_type == SHT_NOTE)
      continue;
    if (section->bytes.size)
      return false;
    emptied |= header->sh_type == SHT_NOBITS && !(header->sh_flags & SHF_WRITE);
  }
  return emptied;
}

static bool check_segments(struct image *image, struct error *error) {
  bool loads = false;
  for (size_t i = 0; i < image->segments.count; i++) {
    const Elf64_Phdr *segment = &image->segments.items[i];
    if (segment->p_filesz && !in_file(image, segment->p_offset, segment->p_filesz))
      return fail(error, "truncated or damaged: segment %zu lies outside the file", i);
    if (!within(segment->p_vaddr, segment->p_memsz, ADDRESS_LIMIT))
      return fail(error, "segment %zu lies outside a process's address space", i);
    if (segment->p_type != PT_LOAD)
      continue;
    if (segment->p_filesz > segment->p_memsz)
      return fail(error, "damaged segment %zu: it is larger in the file than in memory", i);
    if (segment->p_vaddr < image->loaded_end)
      return fail(error, "damaged segment %zu: it starts below the end of the one before", i);
    image->loaded_end = segment->p_vaddr + segment->p_memsz;
    loads = true;
  }
  return loads || fail(error, "damaged program headers: no segment is loaded");
}

static bool read_segments(struct image *image, struct error *error) {
  const Elf64_Ehdr *header = &image->header;
  size_t count = header->e_phnum;
  if (!count || count == PN_XNUM || header->e_phentsize != sizeof(Elf64_Phdr))
    return fail(error, "damaged ELF header: %zu program headers of %u bytes", count,
                header->e_phentsize);
  if (!in_file(image, header->e_phoff, count * sizeof(Elf64_Phdr)))
    return fail(error, "truncated or damaged: the program headers lie outside the file");
  const Elf64_Phdr *table = elf64_getphdr(image->elf);
  if (!table)
    return fail_in_libelf(error, "program headers");
  vector_append(&image->arena, &image->segments, table, count);
  // An unused entry's other fields mean nothing. UPX also leaves some for what it has packed away.
  vector_each (segment, &image->segments) {
    if (segment->p_type == PT_NULL ||
        (segment->p_type == PT_GNU_EH_FRAME && !image->sections.count))
      segment->p_offset = segment->p_filesz = 0;
  }
  image->debug_only = is_debug_only(image);
  if (!image->debug_only)
    return check_segments(image, error);
  vector_each (segment, &image->segments) {
    segment->p_filesz = 0;
  }
  return true;
}

static void read_dynamic(struct image *image) {
  const Elf64_Phdr *segment = image_segment_of_type(image, PT_DYNAMIC);
  if (!segment)
    return;
  struct cursor cursor =
      cursor_over(file_range(image, segment->p_offset, segment->p_filesz), ".dynamic");
  for (;;) {
    Elf64_Dyn entry = {.d_tag = (int64_t)cursor_u64(&cursor)};
    entry.d_un.d_val = cursor_u64(&cursor);
    if (cursor.failed || entry.d_tag == DT_NULL)
      return;
    vector_push(&image->arena, &image->dynamic, entry);
  }
}

static void find_build_id(struct image *image) {
  note_vector notes = image_notes(image, &image->arena);
  vector_each (note, &notes) {
    if (note->type == NT_GNU_BUILD_ID && !strcmp(note->owner, ELF_NOTE_GNU)) {
      image->build_id = note->content;
      return;
    }
  }
}

static bool read_image(struct image *image, struct error *error) {
  if (!check_kind(image, error) || !read_header(image, error) || !read_sections(image, error) ||
      !read_segments(image, error)) {
    image_close(image);
    return false;
  }
  read_dynamic(image);
  find_build_id(image);
  return true;
}

bool image_open(const char *path, struct image *image, struct error *error) {
  *image = (struct image){0};
  return file_map(path, &image->file, error) && read_image(image, error);
}

bool image_open_descriptor(int descriptor, struct image *image, struct error *error) {
  *image = (struct image){0};
  return file_map_open(descriptor, &image->file, error) && read_image(image, error);
}

bool image_open_sections(const char *path, struct image *image, struct error *error) {
  *image = (struct image){0};
  if (!file_map(path, &image->file, error))
    return false;
  if (!read_header(image, error) || !read_sections(image, error)) {
    image_close(image);
    return false;
  }
  find_build_id(image);
  return true;
}

void image_close(struct image *image) {
  elf_end(image->elf);
  file_unmap(&image->file);
  arena_release(&image->arena);
  *image = (struct image){.file.descriptor = -1};
}

const struct section *image_section_named(const struct image *image, const char *name) {
  vector_each (section, &image->sections)
    if (!strcmp(section->name, name))
      return section;
  return NULL;
}

const struct section *image_section_of_type(const struct image *image, uint32_t type) {
  vector_each (section, &image->sections)
    if (section->header.sh_type == type)
      return section;
  return NULL;
}

const struct section *image_section_at(const struct image *image, uint64_t address) {
  vector_each (section, &image->sections)
    if (section->header.sh_flags & SHF_ALLOC &&
        address - section->header.sh_addr < section->bytes.size)
      return section;
  return NULL;
}

const Elf64_Phdr *image_segment_of_type(const struct image *image, uint32_t type) {
  vector_each (segment, &image->segments)
    if (segment->p_type == type)
      return segment;
  return NULL;
}

bool image_dynamic_value(const struct image *image, int64_t tag, uint64_t *value) {
  vector_each (entry, &image->dynamic) {
    if (entry->d_tag == tag) {
      *value = entry->d_un.d_val;
      return true;
    }
  }
  return false;
}

bool image_has_tag(const struct image *image, int64_t tag) {
  uint64_t value;
  return image_dynamic_value(image, tag, &value);
}

const Elf64_Phdr *image_load_at(const struct image *image, uint64_t address) {
  vector_each (segment, &image->segments)
    if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
      return segment;
  return NULL;
}

struct bytes image_bytes_at(const struct image *image, uint64_t address) {
  vector_each (segment, &image->segments) {
    uint64_t offset = address - segment->p_vaddr;
    if (segment->p_type == PT_LOAD && offset < segment->p_filesz)
      return file_range(image, segment->p_offset + offset, segment->p_filesz - offset);
  }
  return (struct bytes){0};
}

bool image_is_constant(const struct image *image, uint64_t address, uint64_t size) {
  vector_each (segment, &image->segments) {
    bool constant = segment->p_type == PT_GNU_RELRO ||
                    (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W));
    if (constant && within(address - segment->p_vaddr, size, segment->p_memsz))
      return true;
  }
  return false;
}

bool image_has_text(const struct image *image, const char *text) {
  const struct section *section = image_section_named(image, ".rodata");
  return section && bytes_contain(section->bytes, text);
}

// Notes are padded to 4 bytes, or to 8 in an area that is aligned to 8. Loaders ignore a damaged
// note and what follows it, and so does this.
static void read_notes(struct bytes area, uint64_t alignment, struct arena *arena,
                       note_vector *notes) {
  uint64_t padding = alignment == sizeof(uint64_t) ? sizeof(uint64_t) : sizeof(uint32_t);
  struct cursor cursor = cursor_over(area, "notes");
  while (cursor_left(&cursor)) {
    uint32_t owner_size = cursor_u32(&cursor);
    uint32_t content_size = cursor_u32(&cursor);
    struct note note = {.type = cursor_u32(&cursor)};
    const char *owner = string_at(cursor_bytes(&cursor, owner_size), 0);
    note.owner = owner ? owner : "";
    cursor_seek(&cursor, align_up(cursor.offset, padding));
    note.content = cursor_bytes(&cursor, content_size);
    if (cursor.failed)
      return;
    vector_push(arena, notes, note);
    cursor_seek(&cursor, align_up(cursor.offset, padding));
  }
}

note_vector image_notes(const struct image *image, struct arena *arena) {
  note_vector notes = {0};
  // Damaged headers could name the same bytes over and over.
  uint64_t budget = image->file.bytes.size;
  vector_each (section, &image->sections) {
    if (section->header.sh_type != SHT_NOTE || section->bytes.size > budget)
      continue;
    budget -= section->bytes.size;
    read_notes(section->bytes, section->header.sh_addralign, arena, &notes);
  }
  vector_each (segment, &image->segments) {
    if (image->sections.count || segment->p_type != PT_NOTE || segment->p_filesz > budget)
      continue;
    budget -= segment->p_filesz;
    read_notes(file_range(image, segment->p_offset, segment->p_filesz), segment->p_align, arena,
               &notes);
  }
  return notes;
}
