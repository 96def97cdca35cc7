// Planning an output and placing its new sections. The file is laid out as: the input's loaded
// bytes, the new segments, the unloaded sections, the section headers.
#include <assert.h>

#include "coordinator/image/output/layout.h"

enum {
  // Leaves room for the new sections below the indices with special meanings.
  MOST_SECTIONS = SHN_LORESERVE - 256,
  LARGEST_STORED_ZEROS = 16 << 20,
  // Of the gap before the new segments: a share of any input, and more in one with symbols.
  GAP_DIVISOR = 16,
  GAP_FOR_SYMBOLS = 1 << 20,
  // A gap that any file can afford before each new segment.
  SMALL_GAP = 4 * SMALLEST_PAGE,
};

static bool check_input(const struct image *image, struct error *error) {
  if (!machine_for(image->header.e_machine))
    return fail(error, "its architecture is not supported");
  if (image->debug_only)
    return fail(error, "it is a separate debug file");
  if (!image->sections.count || !image->header.e_shstrndx)
    return fail(error, "it has no section headers");
  if (image->sections.count > MOST_SECTIONS || image->header.e_shstrndx >= image->sections.count)
    return fail(error, "it has more than %d sections", MOST_SECTIONS);
  return true;
}

static void measure_input(struct container *container) {
  vector_each (segment, &container->image->segments) {
    if (segment->p_filesz)
      container->copied_size =
          max_u64(container->copied_size, segment->p_offset + segment->p_filesz);
    if (segment->p_type == PT_LOAD)
      container->last_load = segment;
    if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && !container->old_code)
      container->old_code = segment;
  }
  const struct room *room = &container->room;
  const Elf64_Phdr *last = container->last_load;
  container->end_address =
      max_u64(last->p_vaddr + last->p_memsz, room->base + room_end_in_front(room));
  container->end_offset = max_u64(container->copied_size + room->shift, room_end_in_front(room));
}

// Linux before 6.7 gives an interpreter zeros only after its highest segment, so its .bss must now
// come from the file. So must the rest of that page, which glibc's loader takes for its first heap.
static bool store_interpreter_zeros(struct container *container, struct error *error) {
  const Elf64_Phdr *last = container->last_load;
  container->end_address = align_up(container->end_address, container->machine->largest_page);
  container->stored_zeros = container->end_address - last->p_vaddr - last->p_filesz;
  container->end_offset += container->stored_zeros;
  if (last->p_offset + last->p_filesz != container->copied_size ||
      container->stored_zeros > LARGEST_STORED_ZEROS)
    return fail(error, "it is a dynamic loader whose .bss cannot be stored in the file");
  return true;
}

// perf turns all symbols into file offsets, those in .bss too, and would give them the samples of
// any code that is stored at those offsets.
static void avoid_offsets_of_zeros(struct container *container) {
  const struct image *image = container->image;
  const Elf64_Phdr *last = container->last_load;
  uint64_t most = image->file.bytes.size / GAP_DIVISOR +
                  (image_section_of_type(image, SHT_SYMTAB) ? GAP_FOR_SYMBOLS : 0);
  if (last->p_memsz - last->p_filesz <= most)
    container->end_offset =
        max_u64(container->end_offset, last->p_offset + last->p_memsz + container->room.shift);
}

// .eh_frame_hdr has 32 bits for the distance to any code, as most jumps do.
static bool check_reach(const struct container *container, struct error *error) {
  if (!container->old_code)
    return fail(error, "none of its segments is executable");
  return container->end_address - container->old_code->p_vaddr <= INT32_MAX ||
         fail(error, "it takes more than 2 GiB of memory, so copies and unwind tables placed after "
                     "it could not reach its code");
}

static void add_segment(struct container *container, uint32_t access, struct extent extent) {
  vector_push(container->arena, &container->new_segments,
              (Elf64_Phdr){
                  .p_type = PT_LOAD,
                  .p_flags = access,
                  .p_offset = extent.offset,
                  .p_vaddr = extent.address,
                  .p_paddr = extent.address,
                  .p_filesz = extent.size,
                  .p_memsz = extent.size,
                  .p_align = max_u64(container->machine->largest_page, extent.alignment),
              });
}

static void load_table_beyond(struct container *container) {
  const struct room *room = &container->room;
  struct extent before = room->before;
  before.alignment = room_anchor(room);
  add_segment(container, PF_R, before);
  add_segment(container, PF_R,
              (struct extent){room->base + room->table, room->table, room->end - room->table, 1});
  container->end_address = room->base + room->end;
  container->end_offset = room->end;
}

struct container *container_plan(const struct image *image, const reference_vector *references,
                                 bool counting, struct arena *arena, struct error *error) {
  if (!check_input(image, error))
    return NULL;
  struct container *container = arena_new(arena, struct container);
  *container = (struct container){
      .image = image,
      .machine = machine_for(image->header.e_machine),
      .arena = arena,
      .references = references,
      .is_interpreter = is_interpreter(image, arena),
      .patches.contents.arena = arena,
      .entry = image->header.e_entry,
  };
  // One segment for code and one for constants.
  size_t extra = 2 + (size_t)counting + !image_segment_of_type(image, PT_GNU_EH_FRAME);
  if (!room_plan(container, extra, error))
    return NULL;
  measure_input(container);
  if (!check_reach(container, error) ||
      (container->is_interpreter && !store_interpreter_zeros(container, error)))
    return NULL;
  avoid_offsets_of_zeros(container);
  if (container->room.is_beyond)
    load_table_beyond(container);
  return container;
}

static bool continues_segment(const struct container *container, uint32_t access) {
  return container->new_segments.count && vector_last(&container->new_segments)->p_flags == access;
}

// Some unwinders that work from outside a process take the distance between addresses and file
// offsets to be the same for all code and its unwind tables. False if that would cost too much.
static bool keep_distance(const struct container *container, uint32_t access, uint64_t page,
                          struct extent *extent) {
  const Elf64_Phdr *code = container->old_code;
  uint64_t distance = code->p_vaddr - room_offset_of(&container->room, code->p_offset);
  if (distance % page || distance > container->end_address)
    return false;
  extent->address =
      align_up(max_u64(container->end_address, container->end_offset + distance), page);
  extent->offset = extent->address - distance;
  uint64_t share = access & PF_X ? container->image->file.bytes.size / GAP_DIVISOR : 0;
  return extent->offset - container->end_offset <= SMALL_GAP + share;
}

// A new segment starts on a page of its own in memory. Code does so in the file too, since
// libunwind finds its segment by the offset at which a mapping starts.
struct extent next_extent(const struct container *container, uint32_t access, uint64_t alignment) {
  struct extent extent = {.alignment = alignment};
  if (continues_segment(container, access)) {
    extent.address = align_up(container->end_address, alignment);
    extent.offset = container->end_offset + (extent.address - container->end_address);
    return extent;
  }
  uint64_t page = max_u64(container->machine->largest_page, alignment);
  if (keep_distance(container, access, page, &extent))
    return extent;
  extent.offset =
      align_up(container->end_offset, max_u64(alignment, access & PF_X ? SMALLEST_PAGE : 1));
  extent.address = align_up(container->end_address, page) + extent.offset % page;
  return extent;
}

void claim_extent(struct container *container, uint32_t access, struct extent extent) {
  if (!extent.size)
    return;
  if (!continues_segment(container, access))
    add_segment(container, access, extent);
  Elf64_Phdr *segment = vector_last(&container->new_segments);
  container->end_address = extent.address + extent.size;
  segment->p_filesz = segment->p_memsz = container->end_address - segment->p_vaddr;
  container->end_offset = extent.offset + extent.size;
}

uint64_t container_begin(struct container *container, enum new_section section,
                         uint64_t alignment) {
  if (section == NEW_COUNTERS)
    alignment = container->machine->largest_page;
  container->placed[section] =
      next_extent(container, new_section_access(section), max_u64(alignment, 1));
  return container->placed[section].address;
}

void container_end(struct container *container, enum new_section section, uint64_t size) {
  struct extent *extent = &container->placed[section];
  assert(extent->address >= container->end_address);
  extent->size = section == NEW_COUNTERS ? align_up(size, extent->alignment) : size;
  claim_extent(container, new_section_access(section), *extent);
}

uint64_t container_offset(const struct container *container, enum new_section section) {
  return container->placed[section].offset;
}

void container_patch(struct container *container, uint64_t address, struct bytes bytes) {
  const struct image *image = container->image;
  struct bytes old = image_bytes_at(image, address);
  assert(old.size && bytes.size <= old.size);
  patches_add(&container->patches, (uint64_t)(old.data - image->file.bytes.data), bytes);
}

void container_set_dynamic(struct container *container, size_t index, int64_t tag, uint64_t value) {
  Elf64_Dyn entry = {.d_tag = tag, .d_un.d_val = value};
  uint64_t table = image_segment_of_type(container->image, PT_DYNAMIC)->p_offset;
  patches_add(&container->patches, table + index * sizeof entry,
              (struct bytes){(uint8_t *)&entry, sizeof entry});
}

struct section_table *container_sections(struct container *container) {
  return &container->sections;
}
