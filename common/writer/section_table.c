#include "common/writer/section_table.h"

#include <unistd.h>

#include "common/base/numbers.h"

enum {
  // The largest page. A program may map an unloaded section of its own file.
  LARGEST_ALIGNMENT = 1 << 16,
};

struct output_section *section_table_find(const struct section_table *table, const char *name) {
  vector_each (section, &table->sections) {
    if (!section->dropped && !strcmp(section->name, name))
      return section;
  }
  return NULL;
}

struct output_section *section_table_put(struct section_table *table, const char *name,
                                         uint32_t type, struct bytes bytes) {
  struct output_section *section = section_table_find(table, name);
  if (!section || section->header.sh_flags & SHF_ALLOC) {
    vector_push(table->arena, &table->sections, (struct output_section){.name = name});
    section = vector_last(&table->sections);
  }
  section->header.sh_type = type;
  section->header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
  section->header.sh_addralign = type == SHT_NOTE ? sizeof(uint32_t) : 1;
  section->header.sh_size = bytes.size;
  section->bytes = bytes;
  return section;
}

void section_table_drop(struct section_table *table, const char *name) {
  vector_each (section, &table->sections) {
    section->dropped |= !(section->header.sh_flags & SHF_ALLOC) && !strcmp(section->name, name);
  }
}

index_vector section_table_renumbering(const struct section_table *table,
                                       const struct image *image) {
  index_vector numbers = {.items = arena_new_array(table->arena, uint32_t, image->sections.count),
                          .count = image->sections.count};
  size_t count = table->sections.count, next = 0;
  for (size_t i = 0; i < numbers.count; i++) {
    const struct section *wanted = &image->sections.items[i];
    if (!(wanted->header.sh_flags & SHF_ALLOC))
      continue;
    // The order is nearly always the same, so the search goes on from the last match.
    for (size_t tried = 0; tried < count && !numbers.items[i]; tried++) {
      next = (next + 1) % count;
      const struct section *origin = table->sections.items[next].origin;
      if (origin && origin->header.sh_flags & SHF_ALLOC &&
          origin->header.sh_addr == wanted->header.sh_addr && !strcmp(origin->name, wanted->name))
        numbers.items[i] = (uint32_t)next;
    }
  }
  return numbers;
}

// Static relocations (--emit-relocs) describe the code as it was, and a debug link names the
// input's debug file.
static bool is_carried(const struct image *image, const struct section *section) {
  uint32_t type = section->header.sh_type;
  return !(section->header.sh_flags & SHF_ALLOC) && type != SHT_NULL && type != SHT_RELA &&
         type != SHT_REL && strcmp(section->name, ".gnu_debuglink") != 0 &&
         (size_t)(section - image->sections.items) != image->header.e_shstrndx;
}

void section_table_add_unloaded(struct section_table *table, const struct image *image) {
  index_vector numbers = section_table_renumbering(table, image);
  size_t first = table->sections.count;
  for (size_t i = 0; i < image->sections.count; i++) {
    const struct section *old = &image->sections.items[i];
    if (!is_carried(image, old))
      continue;
    numbers.items[i] = (uint32_t)table->sections.count;
    vector_push(table->arena, &table->sections,
                (struct output_section){old->name, old->header, old, old->bytes, false});
  }
  for (size_t i = first; i < table->sections.count; i++) {
    Elf64_Word *link = &table->sections.items[i].header.sh_link;
    *link = *link < numbers.count ? numbers.items[*link] : 0;
  }
}

// An output's first sections continue the input's loaded ones, in their order.
static void find_origins(struct section_table *table, const struct image *input) {
  size_t next = 1;
  vector_each (old, &input->sections)
    if (old->header.sh_flags & SHF_ALLOC && next < table->sections.count)
      table->sections.items[next++].origin = old;
}

struct section_table section_table_reopen(const struct image *input, const struct image *output,
                                          struct arena *arena) {
  struct section_table table = {.arena = arena, .source = output, .header = output->header};
  vector_append(arena, &table.segments, output->segments.items, output->segments.count);
  vector_each (segment, &output->segments)
    if (segment->p_type == PT_LOAD)
      table.unloaded_offset = max_u64(table.unloaded_offset, segment->p_offset + segment->p_filesz);
  for (size_t i = 0; i < output->header.e_shstrndx; i++) {
    const struct section *old = &output->sections.items[i];
    struct output_section section = {.name = old->name, .header = old->header};
    if (i && !(old->header.sh_flags & SHF_ALLOC)) {
      section.origin = old;
      section.bytes = old->bytes;
    }
    vector_push(arena, &table.sections, section);
  }
  find_origins(&table, input);
  return table;
}

void section_table_detach(struct section_table *table) {
  vector_each (section, &table->sections) {
    section->name = arena_text(table->arena, section->name);
    section->bytes = bytes_copy(table->arena, section->bytes);
  }
}

struct table_writer {
  const struct section_table *table;
  int output;
  uint64_t offset;
  struct buffer names;
  VECTOR(Elf64_Shdr) headers;
};

static bool write_content(struct table_writer *writer, Elf64_Shdr *header, struct bytes bytes,
                          struct error *error) {
  uint64_t alignment = power_of_two_from(min_u64(header->sh_addralign, LARGEST_ALIGNMENT));
  header->sh_offset = align_up(writer->offset, alignment);
  writer->offset = header->sh_offset + bytes.size;
  const struct mapped_file *source = &writer->table->source->file;
  uint64_t from = (uintptr_t)bytes.data - (uintptr_t)source->bytes.data;
  if (from < source->bytes.size)
    return copy_between_files(source->descriptor, from, bytes.size, writer->output,
                              header->sh_offset, error);
  return file_write_at(writer->output, header->sh_offset, bytes, error);
}

static Elf64_Shdr *add_header(struct table_writer *writer, const char *name, Elf64_Shdr header) {
  header.sh_name = (uint32_t)writer->names.size;
  buffer_text(&writer->names, name);
  vector_push(writer->table->arena, &writer->headers, header);
  return vector_last(&writer->headers);
}

static bool write_sections(struct table_writer *writer, struct error *error) {
  const struct section_table *table = writer->table;
  uint32_t *numbers = arena_new_array(table->arena, uint32_t, table->sections.count);
  for (size_t i = 0; i < table->sections.count; i++) {
    const struct output_section *section = &table->sections.items[i];
    if (section->dropped)
      continue;
    numbers[i] = (uint32_t)writer->headers.count;
    Elf64_Shdr *header = add_header(writer, section->name, section->header);
    bool is_in_place = !i || (header->sh_flags & SHF_ALLOC && !section->bytes.size);
    if (!is_in_place && !write_content(writer, header, section->bytes, error))
      return false;
  }
  vector_each (header, &writer->headers) {
    header->sh_link = header->sh_link < table->sections.count ? numbers[header->sh_link] : 0;
  }
  Elf64_Shdr *names =
      add_header(writer, ".shstrtab", (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_addralign = 1});
  names->sh_size = writer->names.size;
  return write_content(writer, names, buffer_bytes(&writer->names), error);
}

bool section_table_write(const struct section_table *table, int output, struct error *error) {
  struct table_writer writer = {
      table, output, table->unloaded_offset, {.arena = table->arena}, {0}};
  if (ftruncate(output, (off_t)table->unloaded_offset))
    return fail_errno(error, "cannot write");
  if (!write_sections(&writer, error))
    return false;
  Elf64_Ehdr header = table->header;
  header.e_phnum = (uint16_t)table->segments.count;
  header.e_shoff = align_up(writer.offset, sizeof(uint64_t));
  header.e_shnum = (uint16_t)writer.headers.count;
  header.e_shstrndx = (uint16_t)(writer.headers.count - 1);
  struct bytes segments = {(uint8_t *)table->segments.items, header.e_phnum * sizeof(Elf64_Phdr)};
  struct bytes sections = {(uint8_t *)writer.headers.items, header.e_shnum * sizeof(Elf64_Shdr)};
  return file_write_at(output, 0, (struct bytes){(uint8_t *)&header, sizeof header}, error) &&
         file_write_at(output, header.e_phoff, segments, error) &&
         file_write_at(output, header.e_shoff, sections, error);
}
