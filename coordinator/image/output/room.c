// strip puts program headers at the start of the segment that holds them, and does not move what is
// loaded. So a longer table must start a segment too, or stripping the output breaks it. There are
// four ways, tried in this order:
//
// 1. What follows the table makes way, if it is found through headers and tags alone.
// 2. A program at a fixed address grows down into free address space.
// 3. The table goes further into the first segment, which is split there.
// 4. It goes beyond all of the input, into a segment of its own.
//
// Programs take what precedes the table for an ELF header, so the last two ways put a copy there.
#include "common/elf/front.h"
#include "common/elf/relocated.h"
#include "coordinator/image/output/layout.h"

enum {
  // A shorter build-id cannot tell files apart.
  SHORTEST_BUILD_ID = 8,
  // The usual vm.mmap_min_addr.
  LOWEST_ADDRESS = 64 << 10,
  // Of the zeros that take the file up to a table beyond the input.
  LARGEST_GAP = 64 << 20,
  WORD = sizeof(uint64_t),
};

struct front_section {
  uint64_t address;
  uint64_t end;
  const struct section *section;
};

// The input's first segment.
struct front {
  const struct output *output;
  const struct image *image;
  const reference_vector *references;
  struct arena *arena;
  const Elf64_Phdr *segment;
  size_t header_count;                   // Of the output, but for those that the room itself takes.
  VECTOR(struct front_section) sections; // By address.
  size_t leading;                        // How many of them are .interp and notes.
  uint64_t limit;                        // The address up to which the segment could grow.
};

// Other notes may, like HWASan's and Crashpad's, hold distances from themselves to data.
static bool is_plain_description(const struct section *section) {
  static const char *const prefixes[] = {
      ".interp",   ".note.gnu.",          ".note.ABI-tag", ".note.package", ".note.dlopen",
      ".note.go.", ".note.android.ident", ".note.tag",     ".note.SuSE"};
  for (size_t i = 0; i < COUNT_OF(prefixes); i++)
    if (!strncmp(section->name, prefixes[i], strlen(prefixes[i])))
      return true;
  return false;
}

uint64_t limit_of_first_segment(const struct image *image) {
  const Elf64_Phdr *first = image_segment_of_type(image, PT_LOAD);
  if (first->p_memsz != first->p_filesz)
    return first->p_vaddr + first->p_filesz;
  uint64_t size = align_up(first->p_filesz, SMALLEST_PAGE);
  vector_each (segment, &image->segments) {
    if (segment->p_type == PT_LOAD && segment != first)
      size = min_u64(size, min_u64(segment->p_offset, segment->p_vaddr - first->p_vaddr));
  }
  return first->p_vaddr + max_u64(size, first->p_filesz);
}

static struct front survey_front(const struct output *output, size_t extra) {
  const struct image *image = output->image;
  struct arena *arena = output->arena;
  struct front front = {.output = output,
                        .image = image,
                        .references = output->references,
                        .arena = arena,
                        .segment = image_segment_of_type(image, PT_LOAD),
                        .header_count = image->segments.count + extra};
  front.limit = limit_of_first_segment(image);
  vector_each (section, &image->sections) {
    const Elf64_Shdr *header = &section->header;
    if (header->sh_flags & SHF_ALLOC && section->bytes.size &&
        header->sh_addr - front.segment->p_vaddr < front.segment->p_filesz)
      vector_push(
          arena, &front.sections,
          (struct front_section){header->sh_addr, header->sh_addr + header->sh_size, section});
  }
  vector_sort(&front.sections);
  struct relocated relocated = {0};
  vector_each (next, &front.sections) {
    if (!is_plain_description(next->section) ||
        is_relocated(&relocated, image, next->address, next->end - next->address, arena))
      break;
    front.leading++;
  }
  return front;
}

// A chunk that moves the sections from `first` up to `end`, with no destination yet.
static struct chunk move_of_sections(const struct front *front, size_t first, size_t end) {
  struct chunk move = {.alignment = WORD};
  for (size_t i = first; i < end; i++) {
    const struct front_section *next = &front->sections.items[i];
    move.replaces = front->sections.items[first].section;
    move.size = max_u64(move.size, next->end - old_address(&move));
    move.alignment = max_u64(move.alignment, alignment_when_moved(next->section));
  }
  return move;
}

static bool cuts(const struct chunk *move, uint64_t address, uint64_t size) {
  uint64_t start = old_address(move);
  uint64_t end = start + move->size;
  bool overlaps = address < end && address + size > start;
  return overlaps && (address < start || address + size > end);
}

// Whether the move would take only a part of something that a header or a tag describes.
static bool splits_something(const struct front *front, const struct chunk *move) {
  static const int64_t ranges[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
  const struct image *image = front->image;
  uint64_t addresses[COUNT_OF(ranges)] = {0};
  uint64_t sizes[COUNT_OF(ranges)] = {0};
  for (size_t i = 0; i < COUNT_OF(ranges); i++)
    if (image_dynamic_value(image, ranges[i][0], &addresses[i]) &&
        image_dynamic_value(image, ranges[i][1], &sizes[i]) && cuts(move, addresses[i], sizes[i]))
      return true;
  // Unless it binds lazily, glibc before 2.23 reads the two as one. Later ones did so for ld.so.
  if (addresses[0] + sizes[0] == addresses[1] && cuts(move, addresses[0], sizes[0] + sizes[1]))
    return true;
  vector_each (segment, &image->segments) {
    if (segment->p_type != PT_LOAD && cuts(move, segment->p_vaddr, segment->p_filesz))
      return true;
  }
  return move->size && old_address(move) + move->size > front->limit;
}

static bool may_move(const struct front *front, size_t index) {
  const struct section *section = front->sections.items[index].section;
  return (is_loader_table(section) || is_plain_description(section)) &&
         !must_stay(front->output, section);
}

// Evicts the sections from `first` on that start below `offset`.
static bool evict(const struct front *front, size_t first, uint64_t offset, struct room *room) {
  uint64_t needed = room->base + offset;
  if (needed > front->limit)
    return false;
  for (size_t end = first;; end++) {
    struct chunk all = move_of_sections(front, first, end);
    bool is_last = end == front->sections.count;
    if ((is_last || front->sections.items[end].address >= needed) && !splits_something(front, &all))
      return true;
    if (is_last || !may_move(front, end))
      return false;
    vector_push(front->arena, &room->evicted, front->sections.items[end].section);
  }
}

// Core dumps hold only a file's first page, so that is where a program that grows down needs an id.
static bool needs_new_id(const struct front *front, const struct room *room) {
  const struct image *image = front->image;
  bool slides = false;
  for (size_t i = 0; i < front->sections.count; i++) {
    const struct section *section = front->sections.items[i].section;
    if (!image->build_id.size ||
        (uintptr_t)image->build_id.data - (uintptr_t)section->bytes.data >= section->bytes.size)
      continue;
    if (is_pinned(front->references, section->header.sh_addr))
      return false;
    slides = i < front->leading;
  }
  return image->build_id.size < SHORTEST_BUILD_ID || (room->growth && !slides);
}

static struct chunk append(struct room *room, struct chunk chunk) {
  chunk.address = room->base - room->growth + room->end;
  chunk.offset = room->end;
  room->end += chunk.size;
  return chunk;
}

static size_t count_headers(const struct front *front, const struct room *room) {
  return front->header_count + room_is_split(room) + room->is_beyond + needs_new_id(front, room);
}

static void slide_leading(const struct front *front, struct room *room) {
  struct chunk leading = move_of_sections(front, 0, front->leading);
  room->end += (old_address(&leading) - room->end) % leading.alignment;
  room->slid = append(room, leading);
}

// Lays out the headers and what goes with them. Only `slid` may lie in the next `spare` bytes.
static void lay_out_table(const struct front *front, uint64_t spare, struct room *room) {
  uint64_t end_of_table = room->table + count_headers(front, room) * sizeof(Elf64_Phdr);
  room->end = end_of_table;
  if (!room_is_split(room))
    slide_leading(front, room);
  room->end = max_u64(room->end, end_of_table + spare);
  if (needs_new_id(front, room)) {
    room->end = align_up(room->end, sizeof(Elf64_Word));
    room->note = append(room, (struct chunk){.name = ".note.gnu.build-id",
                                             .type = SHT_NOTE,
                                             .alignment = sizeof(Elf64_Word),
                                             .size = BUILD_ID_NOTE_SIZE});
  }
  // strip takes the place of a table that starts a segment from the next section. In a program at
  // a fixed address, patchelf puts .dynamic before the first section of plain bytes, and makes that
  // place writable only if it has to enlarge it.
  if (room_is_split(room) || (!front->image->position_independent && front->image->dynamic.count))
    room->after =
        append(room, (struct chunk){.name = ".bfarm.after.headers", .alignment = 1, .size = 1});
}

static struct room empty_room(const struct front *front, uint64_t table) {
  return (struct room){.base = front->segment->p_vaddr, .table = table};
}

// patchelf adds a header, and perhaps one for each note. In a position-independent file it looks
// for what is in their way in the order of the section headers, which is not that of the output.
static uint64_t space_for_patchelf(const struct image *image) {
  if (!image->position_independent)
    return 0;
  size_t count = 2;
  vector_each (section, &image->sections)
    count += section->header.sh_type == SHT_NOTE;
  return count * sizeof(Elf64_Phdr) + WORD;
}

static bool make_way(const struct front *front, uint64_t spare, struct room *room) {
  for (size_t i = 0; i < front->leading; i++)
    if (!may_move(front, i))
      return false;
  *room = empty_room(front, sizeof(Elf64_Ehdr));
  lay_out_table(front, spare, room);
  return (!spare || room->end <= SMALLEST_PAGE) && evict(front, front->leading, room->end, room);
}

// The offset at which the section at `index` starts, or else the segment ends.
static uint64_t start_of(const struct front *front, size_t index) {
  return index < front->sections.count
             ? front->sections.items[index].address - front->segment->p_vaddr
             : front->segment->p_filesz;
}

// Code may read the old ELF header through __ehdr_start and notes by their labels, so all those
// bytes stay where they are too.
static bool grow_down(const struct front *front, uint64_t page, struct room *room) {
  *room = empty_room(front, sizeof(Elf64_Ehdr));
  room->growth = room->shift = page;
  lay_out_table(front, 0, room);
  room->old_headers = (struct chunk){.name = OLD_PREFIX ".headers",
                                     .alignment = WORD,
                                     .size = start_of(front, front->leading),
                                     .address = room->base,
                                     .offset = page};
  return room->base >= LOWEST_ADDRESS + page && room->end <= page &&
         room->old_headers.size >= sizeof(Elf64_Ehdr);
}

static size_t count_descriptions(const struct front *front) {
  size_t count = 0;
  while (count < front->sections.count && is_description(front->sections.items[count].section))
    count++;
  return count;
}

// patchelf lengthens the table by up to `spare` bytes, either in place or at the start of the file.
static uint64_t reserved_at_start(const struct front *front, uint64_t spare) {
  return spare ? sizeof(Elf64_Ehdr) + (front->header_count + 3) * sizeof(Elf64_Phdr) + spare : 0;
}

// strip goes on from the end of the last section before the table, so one must end exactly there.
static bool lay_out_apart(const struct front *front, uint64_t spare, struct room *room) {
  room->before = (struct chunk){.name = ".bfarm.before.headers",
                                .alignment = 1,
                                .size = sizeof(Elf64_Ehdr),
                                .address = room->base + room->table - sizeof(Elf64_Ehdr),
                                .offset = room->table - sizeof(Elf64_Ehdr)};
  lay_out_table(front, spare, room);
  return evict(front, count_descriptions(front), reserved_at_start(front, spare), room);
}

// Puts the table after the section at `index`.
static bool split_after(const struct front *front, size_t index, uint64_t alignment, uint64_t spare,
                        struct room *room) {
  uint64_t base = front->segment->p_vaddr;
  uint64_t reserved = reserved_at_start(front, spare);
  uint64_t earliest = front->sections.items[index].end - base + sizeof(Elf64_Ehdr);
  uint64_t table = align_up(max_u64(earliest, reserved), alignment);
  while (index < front->sections.count &&
         front->sections.items[index].end + sizeof(Elf64_Ehdr) <= base + table)
    index++;
  *room = empty_room(front, table);
  return lay_out_apart(front, spare, room) && evict(front, index, room->end, room);
}

static uint64_t spare_when_apart(const struct image *image) {
  return min_u64(space_for_patchelf(image), SMALLEST_PAGE / 2);
}

// Only a dynamic loader can map a file that needs others and names no interpreter.
static bool is_only_library(const struct image *image) {
  return !image_segment_of_type(image, PT_INTERP) && image_has_tag(image, DT_NEEDED);
}

// Linux 4.17 to 5.3 map no file whose segments share a page.
static bool split(const struct front *front, uint64_t page, struct room *room) {
  uint64_t alignment = is_only_library(front->image) ? WORD : page;
  const uint64_t spares[] = {spare_when_apart(front->image), 0};
  for (size_t i = 0; i < COUNT_OF(spares); i++)
    for (size_t index = 0; index < front->sections.count; index++)
      if (split_after(front, index, alignment, spares[i], room))
        return true;
  return false;
}

// lld leaves free addresses after the first segment, but no free bytes in the file.
static bool split_in_new_page(const struct front *front, uint64_t page, struct room *room) {
  const Elf64_Phdr *first = front->segment;
  struct front widened = *front;
  widened.limit = first->p_vaddr + first->p_filesz + page;
  vector_each (segment, &front->image->segments) {
    if (segment->p_type != PT_LOAD || segment == first)
      continue;
    if (segment->p_offset < first->p_filesz)
      return false;
    uint64_t alignment = segment->p_align >= page ? page : SMALLEST_PAGE;
    widened.limit = min_u64(widened.limit, segment->p_vaddr & -alignment);
  }
  if (first->p_memsz != first->p_filesz || !split(&widened, page, room))
    return false;
  room->shift = page;
  room->shifted_from = first->p_filesz;
  return true;
}

// Linux before 5.18 takes the table's address from its offset, so the two must agree. The header
// before the table has the first page after the input to itself.
static bool go_beyond(const struct front *front, uint64_t page, uint64_t spare, struct room *room) {
  uint64_t base = front->segment->p_vaddr;
  uint64_t end = 0;
  vector_each (segment, &front->image->segments)
    if (segment->p_type == PT_LOAD)
      end = max_u64(end, max_u64(segment->p_vaddr - base, segment->p_offset) + segment->p_memsz);
  if (end > front->image->file.bytes.size + LARGEST_GAP)
    return false;
  *room = empty_room(front, align_up(end, page) + page);
  room->is_beyond = true;
  return base % room_anchor(room) == 0 && lay_out_apart(front, spare, room);
}

// LLVM's profile runtime adds the file offset of the notes to the address of the old ELF header.
static bool may_grow_down(const struct image *image) {
  return !image->position_independent && !image_section_named(image, "__llvm_prf_cnts");
}

// Other code that uses the ELF header may do the same. In a static glibc, one function is known not
// to, and the text of its assertion shows that it is there.
static bool uses_own_header(const struct front *front) {
  reference_vector users;
  vector_slice(&users, front->references, front->segment->p_vaddr, front->segment->p_vaddr + 1);
  size_t count = 0;
  vector_each (user, &users)
    count += user->kind == REFERENCE_FRONT;
  return count > (count && image_has_text(front->image, "__ehdr_start.e_phentsize == "));
}

// The input's table will do if no header is added to it.
static bool keep_table(const struct front *front, struct room *room) {
  const struct image *image = front->image;
  *room = empty_room(front, sizeof(Elf64_Ehdr));
  room->end = room->table + image->segments.count * sizeof(Elf64_Phdr);
  return image->header.e_phoff == room->table &&
         count_headers(front, room) == image->segments.count;
}

static bool find_room(const struct front *front, uint64_t page, struct room *room) {
  const struct image *image = front->image;
  return keep_table(front, room) ||
         (image->dynamic.count &&
          (make_way(front, space_for_patchelf(image), room) || make_way(front, 0, room))) ||
         (may_grow_down(image) && !uses_own_header(front) && grow_down(front, page, room)) ||
         split(front, page, room) || split_in_new_page(front, page, room) ||
         go_beyond(front, page, spare_when_apart(image), room) || go_beyond(front, page, 0, room) ||
         (may_grow_down(image) && grow_down(front, page, room));
}

// glog takes the latest mapping that begins with an ELF header for the base of the code after it.
// So data that lies in the file's first page, between the old code and the new, moves out of it.
static void clear_first_page(const struct front *front, uint64_t page, struct room *room) {
  const Elf64_Phdr *first = front->segment;
  if (!front->image->position_independent || !(first->p_flags & PF_X) || room->shift ||
      room->is_beyond)
    return;
  uint64_t next = UINT64_MAX;
  vector_each (segment, &front->image->segments)
    if (segment->p_type == PT_LOAD && segment != first && segment->p_filesz)
      next = min_u64(next, segment->p_offset);
  if (next < SMALLEST_PAGE && next >= max_u64(first->p_filesz, room->end)) {
    room->shift = page;
    room->shifted_from = next;
  }
}

bool room_plan(struct output *output, size_t extra, struct error *error) {
  struct front front = survey_front(output, extra);
  if (front.segment->p_offset || front.segment->p_filesz < sizeof(Elf64_Ehdr))
    return fail(error, "its ELF header is not loaded, so program headers cannot be added");
  struct chunk leading = move_of_sections(&front, 0, front.leading);
  if (splits_something(&front, &leading))
    front.leading = 0;
  if (!find_room(&front, output->machine->largest_page, &output->room))
    return fail(error, "no room for more program headers: what follows them cannot be moved, and "
                       "its memory is far larger than the file");
  if (extra)
    clear_first_page(&front, output->machine->largest_page, &output->room);
  size_t count = output->room.header_count = count_headers(&front, &output->room);
  return count <= MOST_PROGRAM_HEADERS ||
         fail(error, "it would have %zu program headers, and older kernels load only %d", count,
              MOST_PROGRAM_HEADERS);
}
