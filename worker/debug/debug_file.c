#include "worker/debug/debug_file.h"

#include "common/elf/debug_data.h"

enum {
  FIRST_PAGE = 4 << 10,
};

// The end of the headers and of the notes that follow them.
static uint64_t size_of_start(const struct section_table *output) {
  uint64_t size = output->header.e_phoff + output->segments.count * sizeof(Elf64_Phdr);
  vector_each (section, &output->sections) {
    const Elf64_Shdr *header = &section->header;
    uint64_t end = header->sh_offset + header->sh_size;
    if (header->sh_type == SHT_NOTE && header->sh_flags & SHF_ALLOC && end <= FIRST_PAGE)
      size = max_u64(size, end);
  }
  return size;
}

static bool add_loaded(const struct output_section *loaded, int output_file,
                       struct section_table *table, struct error *error) {
  struct output_section section = *loaded;
  Elf64_Shdr *header = &section.header;
  if (header->sh_type != SHT_NOTE) {
    header->sh_type = header->sh_type == SHT_NULL ? SHT_NULL : SHT_NOBITS;
  } else if (header->sh_offset + header->sh_size > table->unloaded_offset) {
    uint8_t *notes = arena_array(table->arena, header->sh_size, 1);
    if (!read_exactly(output_file, header->sh_offset, notes, header->sh_size, error))
      return false;
    section.bytes = (struct bytes){notes, header->sh_size};
  }
  vector_push(table->arena, &table->sections, section);
  return true;
}

static void empty_segment(Elf64_Phdr *segment, uint64_t kept) {
  if (segment->p_type == PT_LOAD && segment->p_offset < kept) {
    segment->p_filesz = min_u64(segment->p_filesz, kept - segment->p_offset);
  } else if (segment->p_type == PT_INTERP || segment->p_offset + segment->p_filesz > kept) {
    segment->p_offset = segment->p_align ? segment->p_vaddr % segment->p_align : 0;
    segment->p_filesz = 0;
  }
}

bool debug_file_begin(const struct section_table *output, const struct image *debug, int file,
                      struct section_table *table, struct error *error) {
  struct arena *arena = output->arena;
  int output_file = output->source->file.descriptor;
  *table = (struct section_table){.arena = arena,
                                  .source = debug,
                                  .header = output->header,
                                  .unloaded_offset = size_of_start(output)};
  vector_append(arena, &table->segments, output->segments.items, output->segments.count);
  vector_each (segment, &table->segments) {
    empty_segment(segment, table->unloaded_offset);
  }
  vector_each (section, &output->sections) {
    bool is_first = section == output->sections.items;
    if ((is_first || section->header.sh_flags & SHF_ALLOC) &&
        !add_loaded(section, output_file, table, error))
      return false;
  }
  section_table_add_unloaded(table, debug);
  return copy_between_files(output_file, 0, table->unloaded_offset, file, 0, error);
}

bool debug_link_add(struct section_table *output, const char *name, int debug_file,
                    struct error *error) {
  uint32_t checksum;
  if (!debug_link_checksum(debug_file, &checksum, error))
    return false;
  struct buffer link = {.arena = output->arena};
  buffer_text(&link, name);
  buffer_align(&link, DEBUG_LINK_ALIGNMENT);
  buffer_integer(&link, checksum, sizeof checksum);
  section_table_put(output, DEBUG_LINK_SECTION, SHT_PROGBITS, buffer_bytes(&link))
      ->header.sh_addralign = DEBUG_LINK_ALIGNMENT;
  return true;
}
