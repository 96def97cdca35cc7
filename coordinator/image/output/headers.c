// The program headers and section headers of the output. Tools that rewrite ELF files keep only
// the bytes that sections hold, so every byte that matters gets one.
#include <assert.h>

#include "coordinator/image/output/layout.h"

Elf64_Phdr segment_over(uint32_t type, const struct chunk *chunk) {
  return (Elf64_Phdr){.p_type = type,
                      .p_flags = PF_R | chunk->access,
                      .p_offset = chunk->offset,
                      .p_vaddr = chunk->address,
                      .p_paddr = chunk->address,
                      .p_filesz = chunk->size,
                      .p_memsz = chunk->size,
                      .p_align = chunk->alignment};
}

static uint64_t largest_alignment(const struct image *image) {
  uint64_t alignment = 1;
  vector_each (segment, &image->segments)
    if (segment->p_type == PT_LOAD)
      alignment = max_u64(alignment, segment->p_align);
  return alignment;
}

// After a shift, offsets and addresses agree only modulo the shift. Loaders place a
// position-independent file by its largest alignment, so the first segment takes that over.
static uint64_t alignment_after_shift(const struct output *output, const Elf64_Phdr *old) {
  const struct image *image = output->image;
  uint64_t largest = largest_alignment(image);
  return image->position_independent && !old->p_offset && old->p_vaddr % largest == 0
             ? largest
             : min_u64(old->p_align, output->room.shift);
}

static Elf64_Phdr carry_load(const struct output *output, const Elf64_Phdr *old) {
  const struct room *room = &output->room;
  Elf64_Phdr segment = *old;
  if (old == image_segment_of_type(output->image, PT_LOAD)) {
    segment.p_vaddr -= room->growth;
    segment.p_paddr -= room->growth;
    segment.p_filesz = max_u64(old->p_filesz + room->growth, room_end_in_front(room));
    segment.p_memsz = max_u64(old->p_memsz + room->growth, room_end_in_front(room));
  } else {
    segment.p_offset += room->shift;
  }
  if (room->shift)
    segment.p_align = alignment_after_shift(output, old);
  if (old == output->last_load && output->stored_zeros) {
    segment.p_filesz += output->stored_zeros;
    segment.p_memsz = segment.p_filesz;
  }
  return segment;
}

static Elf64_Phdr carry_segment(const struct output *output, const Elf64_Phdr *old) {
  if (old->p_type == PT_LOAD)
    return carry_load(output, old);
  vector_each (chunk, &output->chunks)
    if (chunk->segment_type && chunk->segment_type == old->p_type)
      return segment_over(old->p_type, chunk);
  Elf64_Phdr segment = *old;
  const struct chunk *moved = old->p_filesz ? chunk_replacing(output, old->p_vaddr) : NULL;
  if (moved) {
    segment.p_offset = moved->offset + (old->p_vaddr - old_address(moved));
    segment.p_vaddr = segment.p_paddr = moved->address + (old->p_vaddr - old_address(moved));
  } else if (old->p_offset || old->p_filesz) {
    segment.p_offset = room_offset_of(&output->room, old->p_offset);
  }
  return segment;
}

static bool has_code_below(const struct image *image, uint64_t address) {
  vector_each (section, &image->sections)
    if (section->header.sh_flags & SHF_EXECINSTR && section->header.sh_addr < address)
      return true;
  return false;
}

// Ends the last segment so far at `offset`, and adds one for the rest of it. Older versions of
// Abseil have room for only two executable segments.
static void split_segment(const struct image *image, struct section_table *table, uint64_t offset) {
  Elf64_Phdr *first = vector_last(&table->segments);
  Elf64_Phdr rest = *first;
  first->p_filesz = first->p_memsz = offset;
  rest.p_offset += offset;
  rest.p_vaddr += offset;
  rest.p_paddr += offset;
  rest.p_filesz -= offset;
  rest.p_memsz -= offset;
  if (!has_code_below(image, rest.p_vaddr))
    first->p_flags &= ~(Elf64_Word)PF_X;
  vector_push(table->arena, &table->segments, rest);
}

static struct chunk chunk_of_headers(const struct output *output) {
  const struct room *room = &output->room;
  return (struct chunk){.name = ".bfarm.headers",
                        .alignment = sizeof(uint64_t),
                        .size = output->sections.segments.count * sizeof(Elf64_Phdr),
                        .address = room->base - room->growth + room->table,
                        .offset = room->table};
}

static void describe_segments(struct output *output) {
  const struct room *room = &output->room;
  struct section_table *table = &output->sections;
  struct arena *arena = output->arena;
  vector_each (old, &output->image->segments) {
    vector_push(arena, &table->segments, carry_segment(output, old));
    if (room_is_split(room) && !room->is_beyond &&
        old == image_segment_of_type(output->image, PT_LOAD))
      split_segment(output->image, table, room->table);
    if (old == output->last_load)
      vector_append(arena, &table->segments, output->new_segments.items,
                    output->new_segments.count);
  }
  vector_each (chunk, &output->chunks)
    if (chunk->needs_segment && !image_segment_of_type(output->image, chunk->segment_type))
      vector_push(arena, &table->segments, segment_over(chunk->segment_type, chunk));
  if (room->note.size)
    vector_push(arena, &table->segments, segment_over(PT_NOTE, &room->note));
  assert(table->segments.count <= room->header_count);
  struct chunk headers = chunk_of_headers(output);
  vector_each (segment, &table->segments)
    if (segment->p_type == PT_PHDR)
      *segment = segment_over(PT_PHDR, &headers);
}

static bool is_superseded(const struct output *output, const char *name) {
  vector_each (chunk, &output->chunks)
    if (!chunk->replaces && !strcmp(name, chunk->name))
      return true;
  return output->room.note.size && !strcmp(name, output->room.note.name);
}

// Gives file space to a section of zeros at the end of an interpreter's last segment.
static void store_zeros(const struct output *output, Elf64_Shdr *header) {
  const Elf64_Phdr *last = output->last_load;
  if (header->sh_type != SHT_NOBITS || header->sh_flags & SHF_TLS ||
      header->sh_addr < last->p_vaddr + last->p_filesz)
    return;
  header->sh_type = SHT_PROGBITS;
  header->sh_offset =
      room_offset_of(&output->room, last->p_offset) + (header->sh_addr - last->p_vaddr);
}

static struct output_section carry_loaded(const struct output *output, const struct section *old) {
  struct output_section section = {.name = old->name, .header = old->header, .origin = old};
  Elf64_Shdr *header = &section.header;
  const struct chunk *moved = chunk_replacing(output, header->sh_addr);
  header->sh_offset = room_offset_of(&output->room, header->sh_offset);
  if (moved) {
    header->sh_offset = moved->offset + (old->header.sh_addr - old_address(moved));
    header->sh_addr = moved->address + (old->header.sh_addr - old_address(moved));
    if (moved->replaces == old && has_own_content(moved))
      header->sh_size = moved->size;
    if (moved->replaces == old && is_unwind_table(old))
      header->sh_addralign = moved->alignment;
  }
  if (output->stored_zeros)
    store_zeros(output, header);
  if (is_superseded(output, old->name)) {
    section.name = arena_format(output->arena, OLD_PREFIX "%s", old->name);
    // Some tools know unwind tables by their type.
    if (header->sh_type >= SHT_LOOS)
      header->sh_type = SHT_PROGBITS;
  }
  return section;
}

static void add_section(struct output *output, const struct chunk *chunk) {
  Elf64_Shdr header = {
      .sh_type = chunk->type ? chunk->type : SHT_PROGBITS,
      .sh_flags = SHF_ALLOC | (chunk->access & PF_X ? SHF_EXECINSTR : 0) |
                  (chunk->access & PF_W ? SHF_WRITE : 0),
      .sh_addr = chunk->address,
      .sh_offset = chunk->offset,
      .sh_size = chunk->size,
      .sh_addralign = chunk->alignment,
      .sh_entsize = chunk->entry_size,
  };
  if (chunk->size)
    vector_push(output->arena, &output->sections.sections,
                (struct output_section){.name = chunk->name, .header = header});
}

static void add_room_sections(struct output *output) {
  const struct room *room = &output->room;
  add_section(output, &room->note);
  add_section(output, &room->old_headers);
  add_section(output, &room->before);
  if (room_is_split(room)) {
    // eu-strip fills what lies between sections with zeros. GNU strip ignores one of this type.
    struct chunk headers = chunk_of_headers(output);
    add_section(output, &headers);
    vector_last(&output->sections.sections)->header.sh_type = SHT_NULL;
  }
  add_section(output, &room->after);
}

static void add_stored_zeros(struct output *output) {
  const Elf64_Phdr *last = output->last_load;
  struct chunk zeros = {.name = ".bfarm.zeros",
                        .access = last->p_flags,
                        .alignment = 1,
                        .size = last->p_filesz + output->stored_zeros - last->p_memsz,
                        .address = last->p_vaddr + last->p_memsz,
                        .offset = room_offset_of(&output->room, last->p_offset) + last->p_memsz};
  add_section(output, &zeros);
}

static void renumber_links(struct output *output) {
  struct section_table *table = &output->sections;
  index_vector numbers = section_table_renumbering(table, output->image);
  vector_each (section, &table->sections) {
    // A link to an unloaded section becomes zero. GNU ld links a static program's relocations to
    // .symtab, which llvm-strip then cannot remove.
    Elf64_Shdr *header = &section->header;
    header->sh_link = header->sh_link < numbers.count ? numbers.items[header->sh_link] : 0;
    if (header->sh_type == SHT_RELA || header->sh_flags & SHF_INFO_LINK)
      header->sh_info = header->sh_info < numbers.count ? numbers.items[header->sh_info] : 0;
  }
}

static void describe_sections(struct output *output) {
  const struct image *image = output->image;
  struct section_table *table = &output->sections;
  vector_push(output->arena, &table->sections, (struct output_section){.name = ""});
  vector_each (old, &image->sections) {
    if (old->header.sh_flags & SHF_ALLOC)
      vector_push(output->arena, &table->sections, carry_loaded(output, old));
  }
  add_room_sections(output);
  if (output->stored_zeros)
    add_stored_zeros(output);
  vector_each (chunk, &output->chunks)
    if (!chunk->replaces)
      add_section(output, chunk);
  renumber_links(output);
  section_table_add_unloaded(table, image);
}

void describe_headers(struct output *output) {
  struct section_table *table = &output->sections;
  *table = (struct section_table){.arena = output->arena,
                                  .source = output->image,
                                  .header = output->image->header,
                                  .unloaded_offset = output->end_offset};
  table->header.e_phoff = output->room.table;
  vector_each (chunk, &output->chunks)
    if (chunk->is_entry)
      table->header.e_entry = chunk->address;
  describe_segments(output);
  describe_sections(output);
  extend_first_segment_over_tables(output);
}
