// Linkers put the loader's tables in one stretch of the first segment. Once a table is made anew,
// all of them are packed again in that stretch, in their old order, so that those that grow use the
// room of those that shrink. The loader then touches no page of a new segment for them.
#include "common/elf/front.h"
#include "coordinator/image/output/layout.h"

// What does not fit goes to the new segment, by these steps. Only what has a chunk of its own ever
// leaves, since the rest fits where it was.
enum departure {
  NOTHING_LEAVES,
  HASHES_LEAVE,
  VERSIONS_LEAVE,
  SYMBOLS_LEAVE,
  EVICTED_LEAVE,
};

static bool is_stored(const struct section *section) {
  return section->header.sh_flags & SHF_ALLOC && section->bytes.size;
}

static bool can_slide(const struct output *output, const struct section *table) {
  const Elf64_Shdr *header = &table->header;
  const Elf64_Phdr *first = image_segment_of_type(output->image, PT_LOAD);
  return !(header->sh_flags & SHF_WRITE) && header->sh_addralign <= sizeof(uint64_t) &&
         header->sh_addr - first->p_vaddr == header->sh_offset &&
         header->sh_offset + header->sh_size <= first->p_filesz &&
         !is_pinned(output->references, header->sh_addr);
}

// Fails unless they follow each other, in the order of their section headers.
static bool list_tables(const struct output *output, struct stretch_of_tables *stretch) {
  vector_each (section, &output->image->sections) {
    if (!is_stored(section) || !is_loader_table(section))
      continue;
    bool follows = !stretch->end || section->header.sh_addr - stretch->end < sizeof(uint64_t);
    if (!follows || !can_slide(output, section))
      return false;
    vector_push(output->arena, &stretch->tables, section);
    stretch->end = section->header.sh_addr + section->bytes.size;
  }
  return stretch->tables.count;
}

// Fails if something else lies among the tables.
static bool find_end(const struct output *output, struct stretch_of_tables *stretch) {
  const struct image *image = output->image;
  const Elf64_Phdr *first = image_segment_of_type(image, PT_LOAD);
  uint64_t start = stretch->tables.items[0]->header.sh_addr;
  uint64_t next = UINT64_MAX;
  vector_each (section, &image->sections)
    if (is_stored(section) && !is_loader_table(section) &&
        section->header.sh_addr + section->bytes.size > start)
      next = min_u64(next, section->header.sh_addr);
  // Bytes that no section holds may be used all the same, so only the page's rest is taken.
  if (stretch->end == first->p_vaddr + first->p_filesz)
    stretch->end = limit_of_first_segment(image);
  return stretch->end <= next;
}

// patchelf rearranges the whole front of a program at a fixed address, which has little to gain.
struct stretch_of_tables find_stretch_of_tables(const struct output *output) {
  const struct room *room = &output->room;
  struct stretch_of_tables stretch = {0};
  if (!output->image->position_independent || output->is_interpreter ||
      inspects_own_tables(output) || room_is_split(room) || room->shift ||
      !list_tables(output, &stretch) || !find_end(output, &stretch))
    return (struct stretch_of_tables){0};
  stretch.start = max_u64(stretch.tables.items[0]->header.sh_addr, room->base + room->end);
  return stretch;
}

bool first_segment_ends_with_tables(const struct image *image) {
  const Elf64_Phdr *first = image_segment_of_type(image, PT_LOAD);
  const struct section *last =
      first ? image_section_at(image, first->p_vaddr + first->p_filesz - 1) : NULL;
  return last && is_loader_table(last);
}

bool can_repack_tables(const struct output *output) {
  return output->stretch.tables.count;
}

static struct chunk *chunk_for(const struct output *output, const struct section *table) {
  vector_each (chunk, &output->chunks)
    if (chunk->replaces == table)
      return chunk;
  return NULL;
}

bool is_evicted(const struct output *output, const struct section *table) {
  vector_each (section, &output->room.evicted)
    if (*section == table)
      return true;
  return false;
}

static enum departure departure_of(const struct section *table) {
  switch (table->header.sh_type) {
  case SHT_GNU_HASH:
  case SHT_HASH:
    return HASHES_LEAVE;
  case SHT_GNU_versym:
    return VERSIONS_LEAVE;
  case SHT_DYNSYM:
  case SHT_STRTAB:
    return SYMBOLS_LEAVE;
  default:
    return EVICTED_LEAVE;
  }
}

static bool leaves(const struct output *output, const struct section *table, enum departure step) {
  enum departure own = departure_of(table);
  return step >= own &&
         (own == EVICTED_LEAVE ? is_evicted(output, table)
                               : chunk_for(output, table) && is_free_to_move(output, table));
}

struct packer {
  const struct output *output;
  enum departure step;
  bool is_trial; // It only measures.
  uint64_t end;
};

static void pack(struct packer *packer, struct chunk *chunk, uint64_t alignment) {
  uint64_t address = align_up(packer->end, power_of_two_from(alignment));
  packer->end = address + chunk->size;
  if (packer->is_trial)
    return;
  chunk->is_packed = true;
  chunk->address = address;
  chunk->offset = address - packer->output->room.base;
}

static bool is_newcomer(const struct chunk *chunk) {
  return chunk->joins_tables && !chunk->replaces && !chunk->follows;
}

static void keep_clear_of_headers(struct packer *packer) {
  const struct room *room = &packer->output->room;
  packer->end = max_u64(packer->end, room->base + room->end + CLEARANCE_FOR_PATCHELF);
}

static void pack_table(struct packer *packer, const struct section *table) {
  struct chunk *own = chunk_for(packer->output, table);
  struct chunk unchanged = {.size = table->bytes.size};
  vector_each (chunk, &packer->output->chunks)
    if (chunk->follows == table)
      keep_clear_of_headers(packer);
  pack(packer, own ? own : &unchanged, table->header.sh_addralign);
  vector_each (chunk, &packer->output->chunks)
    if (chunk->follows == table)
      pack(packer, chunk, chunk->alignment);
}

static void pack_newcomers(struct packer *packer) {
  vector_each (chunk, &packer->output->chunks) {
    if (!is_newcomer(chunk) || packer->step == EVICTED_LEAVE)
      continue;
    keep_clear_of_headers(packer);
    pack(packer, chunk, chunk->alignment);
  }
}

static uint64_t end_when_packed(const struct output *output, enum departure step) {
  struct packer packer = {output, step, .is_trial = true, .end = output->stretch.start};
  vector_each (table, &output->stretch.tables)
    if (!leaves(output, *table, step))
      pack_table(&packer, *table);
  pack_newcomers(&packer);
  return packer.end;
}

int64_t room_among_tables(const struct output *output) {
  vector_each (section, &output->room.evicted)
    if (!is_loader_table(*section) && !output->adds_segments)
      return -1;
  return can_repack_tables(output)
             ? (int64_t)(output->stretch.end - end_when_packed(output, NOTHING_LEAVES))
             : -1;
}

static bool is_repacking_wanted(const struct output *output) {
  vector_each (chunk, &output->chunks)
    if (chunk->joins_tables)
      return can_repack_tables(output);
  return false;
}

static void pack_in_place(struct output *output, enum departure step) {
  struct stretch_of_tables *stretch = &output->stretch;
  struct packer packer = {output, step, .end = stretch->start};
  vector_each (table, &stretch->tables) {
    if (leaves(output, *table, step))
      continue;
    move_table(output, *table);
    pack_table(&packer, *table);
  }
  pack_newcomers(&packer);
  stretch->used_end = packer.end;
}

bool repack_tables(struct output *output, struct error *error) {
  if (!is_repacking_wanted(output))
    return true;
  enum departure step = NOTHING_LEAVES;
  while (end_when_packed(output, step) > max_u64(output->stretch.end, output->stretch.start))
    if (step++ == EVICTED_LEAVE || !output->adds_segments)
      return fail(error, "the new dynamic tables do not fit");
  pack_in_place(output, step);
  return true;
}

// The room is not cut out of the file. That would change the distance between the old code's
// addresses and offsets, which profilers in other images take to be that of the first mapping.
void vacate_rest_of_stretch(struct output *output) {
  const struct stretch_of_tables *stretch = &output->stretch;
  const Elf64_Phdr *first = image_segment_of_type(output->image, PT_LOAD);
  if (!stretch->used_end)
    return;
  uint64_t loaded_end = min_u64(stretch->end, first->p_vaddr + first->p_filesz);
  if (stretch->start < stretch->end)
    vector_push(output->arena, &output->vacated, {stretch->start, stretch->end, first});
  if (stretch->used_end < loaded_end)
    vector_push(output->arena, &output->vacancies, {stretch->used_end, loaded_end, first});
}

void extend_first_segment_over_tables(struct output *output) {
  if (!output->stretch.used_end)
    return;
  Elf64_Phdr *first = output->sections.segments.items;
  while (first->p_type != PT_LOAD)
    first++;
  uint64_t used = output->stretch.used_end - output->room.base;
  if (used > first->p_filesz)
    first->p_filesz = first->p_memsz = used;
}
