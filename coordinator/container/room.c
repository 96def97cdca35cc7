// strip rebuilds a file with its program headers right after the ELF header, wherever they were,
// and does not move what is loaded. So a longer table must go there too, or stripping the output
// breaks it. What follows the table in a dynamic file is found through headers and tags alone, and
// can make way. In a static program it cannot, but there is free address space below.
#include "coordinator/container/layout.h"

enum {
  // A shorter build-id cannot tell files apart.
  SHORTEST_BUILD_ID = 8,
  // The usual vm.mmap_min_addr.
  LOWEST_ADDRESS = 64 << 10,
  LARGEST_ALIGNMENT = 4 << 10,
};

struct front_section {
  uint64_t address;
  uint64_t end;
  const struct section *section;
};

// The input's first segment.
struct front {
  const struct image *image;
  const Elf64_Phdr *segment;
  VECTOR(struct front_section) sections; // By address.
  size_t leading;                        // How many of them are .interp and notes.
  uint64_t limit;                        // The address up to which the segment could grow.
};

bool names_movable_table(int64_t tag) {
  static const int64_t tags[] = {DT_HASH,   DT_GNU_HASH, DT_SYMTAB, DT_STRTAB, DT_VERSYM,
                                 DT_VERDEF, DT_VERNEED,  DT_RELA,   DT_JMPREL, DT_RELR};
  for (size_t i = 0; i < COUNT_OF(tags); i++)
    if (tags[i] == tag)
      return true;
  return false;
}

static bool is_loader_table(const struct section *section) {
  static const uint32_t types[] = {SHT_HASH,        SHT_GNU_HASH,   SHT_DYNSYM,
                                   SHT_STRTAB,      SHT_GNU_versym, SHT_GNU_verdef,
                                   SHT_GNU_verneed, SHT_RELA,       SHT_RELR};
  for (size_t i = 0; i < COUNT_OF(types); i++)
    if (types[i] == section->header.sh_type)
      return true;
  return false;
}

// Other notes, such as HWASan's and Crashpad's, hold distances from themselves to data.
static bool is_plain_description(const struct section *section) {
  static const char *const prefixes[] = {
      ".interp",   ".note.gnu.",          ".note.ABI-tag", ".note.package", ".note.dlopen",
      ".note.go.", ".note.android.ident", ".note.tag",     ".note.SuSE"};
  for (size_t i = 0; i < COUNT_OF(prefixes); i++)
    if (!strncmp(section->name, prefixes[i], strlen(prefixes[i])))
      return true;
  return false;
}

static uint64_t find_limit(const struct image *image, const Elf64_Phdr *first) {
  if (first->p_memsz != first->p_filesz)
    return first->p_vaddr + first->p_filesz;
  uint64_t size = align_up(first->p_filesz, LARGEST_ALIGNMENT);
  vector_each (segment, &image->segments) {
    if (segment->p_type == PT_LOAD && segment != first)
      size = min_u64(size, min_u64(segment->p_offset, segment->p_vaddr - first->p_vaddr));
  }
  return first->p_vaddr + max_u64(size, first->p_filesz);
}

static struct front survey_front(const struct image *image, struct arena *arena) {
  struct front front = {.image = image, .segment = image_segment_of_type(image, PT_LOAD)};
  front.limit = find_limit(image, front.segment);
  vector_each (section, &image->sections) {
    const Elf64_Shdr *header = &section->header;
    if (header->sh_flags & SHF_ALLOC && section->bytes.size &&
        header->sh_addr - front.segment->p_vaddr < front.segment->p_filesz)
      vector_push(
          arena, &front.sections,
          (struct front_section){header->sh_addr, header->sh_addr + header->sh_size, section});
  }
  vector_sort(&front.sections);
  while (front.leading < front.sections.count &&
         is_plain_description(front.sections.items[front.leading].section))
    front.leading++;
  return front;
}

// The move of the sections from `first` up to `end`, with no destination yet.
static struct move move_of_sections(const struct front *front, size_t first, size_t end) {
  struct move move = {.to.alignment = sizeof(uint64_t)};
  for (size_t i = first; i < end; i++) {
    const struct front_section *next = &front->sections.items[i];
    uint64_t alignment = next->section->header.sh_addralign;
    move.from = front->sections.items[first].address;
    move.to.size = max_u64(move.to.size, next->end - move.from);
    while (move.to.alignment < min_u64(alignment, LARGEST_ALIGNMENT))
      move.to.alignment *= 2;
  }
  return move;
}

static bool cuts(const struct move *move, uint64_t address, uint64_t size) {
  uint64_t end = move->from + move->to.size;
  bool overlaps = address < end && address + size > move->from;
  return overlaps && (address < move->from || address + size > end);
}

// Whether the move would take only a part of something that a header or a tag describes.
static bool splits_something(const struct front *front, const struct move *move) {
  static const int64_t ranges[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
  const struct image *image = front->image;
  for (size_t i = 0; i < COUNT_OF(ranges); i++) {
    uint64_t address, size;
    if (image_dynamic_value(image, ranges[i][0], &address) &&
        image_dynamic_value(image, ranges[i][1], &size) && cuts(move, address, size))
      return true;
  }
  vector_each (segment, &image->segments) {
    if (segment->p_type != PT_LOAD && cuts(move, segment->p_vaddr, segment->p_filesz))
      return true;
  }
  return move->to.size && move->from + move->to.size > front->limit;
}

// Lays out the headers, the added note and the leading sections, from the output's first byte.
static void lay_out_start(const struct front *front, size_t header_count, struct room *room) {
  uint64_t base = room->base - room->growth;
  room->end = sizeof(Elf64_Ehdr) + header_count * sizeof(Elf64_Phdr);
  if (room->growth || front->image->build_id.size < SHORTEST_BUILD_ID) {
    bool id_slides = false;
    for (size_t i = 0; i < front->leading; i++)
      id_slides |= !strcmp(front->sections.items[i].section->name, ".note.gnu.build-id");
    if (!id_slides || front->image->build_id.size < SHORTEST_BUILD_ID) {
      room->end += sizeof(Elf64_Phdr);
      room->note = (struct extent){base + room->end, room->end, BUILD_ID_NOTE_SIZE, 4};
      room->end += BUILD_ID_NOTE_SIZE;
    }
  }
  room->slid = move_of_sections(front, 0, front->leading);
  struct extent *to = &room->slid.to;
  to->offset = room->end + (room->slid.from - room->end) % to->alignment;
  to->address = base + to->offset;
  room->end = to->offset + to->size;
}

static bool make_way(const struct front *front, size_t header_count, struct room *room) {
  lay_out_start(front, header_count, room);
  uint64_t needed = room->base + room->end;
  if (needed > front->limit)
    return false;
  for (size_t end = front->leading;; end++) {
    room->evicted = move_of_sections(front, front->leading, end);
    bool is_last = end == front->sections.count;
    if ((is_last || front->sections.items[end].address >= needed) &&
        !splits_something(front, &room->evicted))
      return true;
    const struct section *next = is_last ? NULL : front->sections.items[end].section;
    if (!next || !(is_loader_table(next) || is_plain_description(next)))
      return false;
  }
}

// Code may read the old ELF header through __ehdr_start, so it stays where it is.
static bool grow_down(const struct front *front, uint64_t page, size_t header_count,
                      struct room *room) {
  *room = (struct room){.base = room->base, .growth = page, .evicted.to.alignment = 1};
  lay_out_start(front, header_count, room);
  room->old_headers = front->leading < front->sections.count
                          ? front->sections.items[front->leading].address - room->base
                          : front->segment->p_filesz;
  return room->base >= LOWEST_ADDRESS + page && room->end <= page &&
         room->old_headers >= sizeof(Elf64_Ehdr);
}

bool room_plan(const struct image *image, uint64_t page, size_t extra, struct arena *arena,
               struct room *room, struct error *error) {
  struct front front = survey_front(image, arena);
  if (front.segment->p_offset || front.segment->p_filesz < sizeof(Elf64_Ehdr))
    return fail(error, "its ELF header is not loaded, so program headers cannot be added");
  struct move leading = move_of_sections(&front, 0, front.leading);
  if (splits_something(&front, &leading))
    front.leading = 0;
  *room = (struct room){.base = front.segment->p_vaddr};
  size_t header_count = image->segments.count + extra;
  if (image->dynamic.count && make_way(&front, header_count, room))
    return true;
  if (!image->position_independent && grow_down(&front, page, header_count, room))
    return true;
  return fail(error, "no room for more program headers: what follows them cannot be moved");
}

const struct move *room_move_of(const struct room *room, uint64_t address) {
  if (address - room->slid.from < room->slid.to.size)
    return &room->slid;
  return address - room->evicted.from < room->evicted.to.size ? &room->evicted : NULL;
}
