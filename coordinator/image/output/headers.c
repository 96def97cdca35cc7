// The program headers and section headers of the output. Tools that rewrite ELF files keep only
// the bytes that sections hold, so every byte that matters gets one.
#include "common/model/address_map.h"
#include "common/unwind/sframe.h"
#include "coordinator/image/output/layout.h"

#define OLD_PREFIX ".bfarm.old"

static const struct {
  const char *name;
  uint32_t access;
} new_sections[NEW_SECTION_COUNT] = {
    [NEW_HOT_TEXT] = {".bfarm.text.hot", PF_R | PF_X},
    [NEW_COLD_TEXT] = {".bfarm.text.cold", PF_R | PF_X},
    [NEW_RUNTIME_TEXT] = {RUNTIME_TEXT_SECTION, PF_R | PF_X},
    [NEW_COUNTERS] = {".bfarm.counters", PF_R | PF_W},
    [NEW_TABLES] = {".bfarm.tables", PF_R},
    [NEW_EXCEPTIONS] = {".bfarm.exceptions", PF_R},
    [NEW_EH_FRAME] = {".eh_frame", PF_R},
    [NEW_EH_FRAME_HDR] = {".eh_frame_hdr", PF_R},
    [NEW_SFRAME] = {SFRAME_SECTION, PF_R},
    [NEW_RUNTIME_DATA] = {".bfarm.counts", PF_R},
    [NEW_ADDRESS_MAP] = {ADDRESS_MAP_SECTION, PF_R},
};

uint32_t new_section_access(enum new_section section) {
  return new_sections[section].access;
}

static Elf64_Phdr segment_over(uint32_t type, struct extent extent) {
  return (Elf64_Phdr){.p_type = type,
                      .p_flags = PF_R,
                      .p_offset = extent.offset,
                      .p_vaddr = extent.address,
                      .p_paddr = extent.address,
                      .p_filesz = extent.size,
                      .p_memsz = extent.size,
                      .p_align = extent.alignment};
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
static uint64_t alignment_after_shift(const struct container *container, const Elf64_Phdr *old) {
  const struct image *image = container->image;
  uint64_t largest = largest_alignment(image);
  return image->position_independent && !old->p_offset && old->p_vaddr % largest == 0
             ? largest
             : min_u64(old->p_align, container->room.shift);
}

static Elf64_Phdr carry_load(const struct container *container, const Elf64_Phdr *old) {
  const struct room *room = &container->room;
  Elf64_Phdr segment = *old;
  if (old == image_segment_of_type(container->image, PT_LOAD)) {
    segment.p_vaddr -= room->growth;
    segment.p_paddr -= room->growth;
    segment.p_filesz = max_u64(old->p_filesz + room->growth, room_end_in_front(room));
    segment.p_memsz = max_u64(old->p_memsz + room->growth, room_end_in_front(room));
  } else {
    segment.p_offset += room->shift;
  }
  if (room->shift)
    segment.p_align = alignment_after_shift(container, old);
  if (old == container->last_load && container->stored_zeros) {
    segment.p_filesz += container->stored_zeros;
    segment.p_memsz = segment.p_filesz;
  }
  return segment;
}

static Elf64_Phdr carry_segment(const struct container *container, const Elf64_Phdr *old) {
  if (old->p_type == PT_LOAD)
    return carry_load(container, old);
  if (old->p_type == PT_GNU_EH_FRAME && container->placed[NEW_EH_FRAME_HDR].size)
    return segment_over(PT_GNU_EH_FRAME, container->placed[NEW_EH_FRAME_HDR]);
  if (old->p_type == SFRAME_SEGMENT_TYPE && container->placed[NEW_SFRAME].size)
    return segment_over(SFRAME_SEGMENT_TYPE, container->placed[NEW_SFRAME]);
  Elf64_Phdr segment = *old;
  const struct move *move = old->p_filesz ? room_move_of(&container->room, old->p_vaddr) : NULL;
  if (move) {
    segment.p_offset = move->to.offset + (old->p_vaddr - move->from);
    segment.p_vaddr = segment.p_paddr = move->to.address + (old->p_vaddr - move->from);
  } else if (old->p_offset || old->p_filesz) {
    segment.p_offset = room_offset_of(&container->room, old->p_offset);
  }
  return segment;
}

// Ends the last segment so far at `offset`, and adds one for the rest of it.
static void split_segment(struct section_table *table, uint64_t offset) {
  Elf64_Phdr *first = vector_last(&table->segments);
  Elf64_Phdr rest = *first;
  first->p_filesz = first->p_memsz = offset;
  rest.p_offset += offset;
  rest.p_vaddr += offset;
  rest.p_paddr += offset;
  rest.p_filesz -= offset;
  rest.p_memsz -= offset;
  vector_push(table->arena, &table->segments, rest);
}

static struct extent place_of_headers(const struct container *container) {
  const struct room *room = &container->room;
  return (struct extent){room->base - room->growth + room->table, room->table,
                         container->sections.segments.count * sizeof(Elf64_Phdr), sizeof(uint64_t)};
}

void describe_segments(struct container *container) {
  const struct room *room = &container->room;
  struct section_table *table = &container->sections;
  struct arena *arena = container->arena;
  vector_each (old, &container->image->segments) {
    vector_push(arena, &table->segments, carry_segment(container, old));
    if (room_is_split(room) && !room->is_beyond &&
        old == image_segment_of_type(container->image, PT_LOAD))
      split_segment(table, room->table);
    if (old == container->last_load)
      vector_append(arena, &table->segments, container->new_segments.items,
                    container->new_segments.count);
  }
  struct extent search_table = container->placed[NEW_EH_FRAME_HDR];
  if (search_table.size && !image_segment_of_type(container->image, PT_GNU_EH_FRAME))
    vector_push(arena, &table->segments, segment_over(PT_GNU_EH_FRAME, search_table));
  if (room->note.size)
    vector_push(arena, &table->segments, segment_over(PT_NOTE, room->note));
  vector_each (segment, &table->segments) {
    if (segment->p_type == PT_PHDR)
      *segment = segment_over(PT_PHDR, place_of_headers(container));
  }
}

static bool is_superseded(const struct container *container, const char *name) {
  for (size_t i = 0; i < NEW_SECTION_COUNT; i++)
    if (container->placed[i].size && !strcmp(name, new_sections[i].name))
      return true;
  return container->room.note.size && !strcmp(name, ".note.gnu.build-id");
}

// Gives file space to a section of zeros at the end of an interpreter's last segment.
static void store_zeros(const struct container *container, Elf64_Shdr *header) {
  const Elf64_Phdr *last = container->last_load;
  if (header->sh_type != SHT_NOBITS || header->sh_flags & SHF_TLS ||
      header->sh_addr < last->p_vaddr + last->p_filesz)
    return;
  header->sh_type = SHT_PROGBITS;
  header->sh_offset =
      room_offset_of(&container->room, last->p_offset) + (header->sh_addr - last->p_vaddr);
}

static struct output_section carry_loaded(const struct container *container,
                                          const struct section *old) {
  struct output_section section = {.name = old->name, .header = old->header, .origin = old};
  Elf64_Shdr *header = &section.header;
  const struct move *move = room_move_of(&container->room, header->sh_addr);
  header->sh_offset = room_offset_of(&container->room, header->sh_offset);
  if (move) {
    header->sh_offset = move->to.offset + (old->header.sh_addr - move->from);
    header->sh_addr = move->to.address + (old->header.sh_addr - move->from);
    if (old == container->names.gnu_hash || old == container->names.hash)
      header->sh_size += move->extension;
  }
  if (container->stored_zeros)
    store_zeros(container, header);
  if (is_superseded(container, old->name)) {
    section.name = arena_format(container->arena, OLD_PREFIX "%s", old->name);
    // Some tools know unwind tables by their type.
    if (header->sh_type >= SHT_LOOS)
      header->sh_type = SHT_PROGBITS;
  }
  return section;
}

static void add_loaded(struct container *container, const char *name, uint32_t type,
                       uint32_t access, struct extent extent) {
  Elf64_Shdr header = {
      .sh_type = type,
      .sh_flags = SHF_ALLOC | (access & PF_X ? SHF_EXECINSTR : 0) | (access & PF_W ? SHF_WRITE : 0),
      .sh_addr = extent.address,
      .sh_offset = extent.offset,
      .sh_size = extent.size,
      .sh_addralign = extent.alignment,
  };
  if (extent.size)
    vector_push(container->arena, &container->sections.sections,
                (struct output_section){.name = name, .header = header});
}

static uint32_t type_of_new(const struct container *container, enum new_section section) {
  if (section == NEW_SFRAME && container->placed[section].size)
    return image_section_named(container->image, SFRAME_SECTION)->header.sh_type;
  return SHT_PROGBITS;
}

// Linkers go by the size of the table's own section, and so see nothing of what follows it.
static void add_extension(struct container *container, const char *name,
                          const struct section *table) {
  const struct move *move = table ? room_move_of(&container->room, table->header.sh_addr) : NULL;
  if (move)
    add_loaded(container, name, SHT_PROGBITS, PF_R,
               (struct extent){move->to.address + move->to.size, move->to.offset + move->to.size,
                               move->extension, 1});
}

static void add_new_sections(struct container *container) {
  const struct room *room = &container->room;
  const Elf64_Phdr *last = container->last_load;
  add_loaded(container, ".note.gnu.build-id", SHT_NOTE, PF_R, room->note);
  add_loaded(container, OLD_PREFIX ".headers", SHT_PROGBITS, PF_R, room->old_headers);
  add_loaded(container, ".bfarm.before.headers", SHT_PROGBITS, PF_R, room->before);
  // eu-strip fills what lies between sections with zeros. GNU strip ignores one of this type.
  if (room_is_split(room))
    add_loaded(container, ".bfarm.headers", SHT_NULL, PF_R, place_of_headers(container));
  add_loaded(container, ".bfarm.after.headers", SHT_PROGBITS, PF_R, room->after);
  if (container->stored_zeros)
    add_loaded(container, ".bfarm.zeros", SHT_PROGBITS, last->p_flags,
               (struct extent){last->p_vaddr + last->p_memsz,
                               room_offset_of(room, last->p_offset) + last->p_memsz,
                               last->p_filesz + container->stored_zeros - last->p_memsz, 1});
  for (enum new_section i = 0; i < NEW_SECTION_COUNT; i++)
    add_loaded(container, new_sections[i].name, type_of_new(container, i), new_sections[i].access,
               container->placed[i]);
  add_extension(container, ".bfarm.names", container->names.symbols);
  add_extension(container, ".bfarm.names.versions", container->names.versions);
  add_loaded(container, ".bfarm.padding", SHT_PROGBITS, PF_R, container->padding);
}

static void renumber_links(struct container *container) {
  struct section_table *table = &container->sections;
  index_vector numbers = section_table_renumbering(table, container->image);
  vector_each (section, &table->sections) {
    // A link to an unloaded section becomes zero. GNU ld links a static program's relocations to
    // .symtab, which llvm-strip then cannot remove.
    Elf64_Shdr *header = &section->header;
    header->sh_link = header->sh_link < numbers.count ? numbers.items[header->sh_link] : 0;
    if (header->sh_type == SHT_RELA || header->sh_flags & SHF_INFO_LINK)
      header->sh_info = header->sh_info < numbers.count ? numbers.items[header->sh_info] : 0;
  }
}

void describe_sections(struct container *container) {
  const struct image *image = container->image;
  struct section_table *table = &container->sections;
  vector_push(container->arena, &table->sections, (struct output_section){.name = ""});
  vector_each (old, &image->sections) {
    if (old->header.sh_flags & SHF_ALLOC)
      vector_push(container->arena, &table->sections, carry_loaded(container, old));
  }
  add_new_sections(container);
  renumber_links(container);
  section_table_add_unloaded(table, image);
}
