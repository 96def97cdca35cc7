// Planning an output and placing its chunks. The file is laid out as: the input's loaded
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
  // Before position-independent code, whose names depend on it.
  GAP_FOR_NAMES = 64 << 20,
};

static bool check_input(const struct image *image, struct error *error) {
  if (image->debug_only)
    return fail(error, "it is a separate debug file");
  if (!image->sections.count || !image->header.e_shstrndx)
    return fail(error, "it has no section headers");
  if (image->sections.count > MOST_SECTIONS || image->header.e_shstrndx >= image->sections.count)
    return fail(error, "it has more than %d sections", MOST_SECTIONS);
  return true;
}

static void measure_input(struct output *output) {
  vector_each (segment, &output->image->segments) {
    if (segment->p_filesz)
      output->copied_size = max_u64(output->copied_size, segment->p_offset + segment->p_filesz);
    if (segment->p_type == PT_LOAD)
      output->last_load = segment;
    if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && !output->old_code)
      output->old_code = segment;
  }
  const struct room *room = &output->room;
  const Elf64_Phdr *last = output->last_load;
  output->end_address =
      max_u64(last->p_vaddr + last->p_memsz, room->base + room_end_in_front(room));
  output->end_offset = max_u64(output->copied_size + room->shift, room_end_in_front(room));
}

// Linux before 6.7 gives an interpreter zeros only after its highest segment, so its .bss must now
// come from the file. So must the rest of that page, which glibc's loader takes for its first heap.
static bool store_interpreter_zeros(struct output *output, struct error *error) {
  const Elf64_Phdr *last = output->last_load;
  output->end_address = align_up(output->end_address, output->machine->largest_page);
  output->stored_zeros = output->end_address - last->p_vaddr - last->p_filesz;
  output->end_offset += output->stored_zeros;
  if (last->p_offset + last->p_filesz != output->copied_size ||
      output->stored_zeros > LARGEST_STORED_ZEROS)
    return fail(error, "it is a dynamic loader whose .bss cannot be stored in the file");
  return true;
}

// perf turns all symbols into file offsets, those in .bss too, and would give them the samples of
// any code that is stored at those offsets.
static void avoid_offsets_of_zeros(struct output *output) {
  const struct image *image = output->image;
  const Elf64_Phdr *last = output->last_load;
  uint64_t most = image->file.bytes.size / GAP_DIVISOR +
                  (image_section_of_type(image, SHT_SYMTAB) ? GAP_FOR_SYMBOLS : 0);
  if (last->p_memsz - last->p_filesz <= most)
    output->end_offset =
        max_u64(output->end_offset, last->p_offset + last->p_memsz + output->room.shift);
}

// .eh_frame_hdr has 32 bits for the distance to any code, as most jumps do.
static bool check_reach(const struct output *output, struct error *error) {
  if (!output->old_code)
    return fail(error, "none of its segments is executable");
  return output->end_address - output->old_code->p_vaddr <= INT32_MAX ||
         fail(error, "it takes more than 2 GiB of memory, so copies and unwind tables placed after "
                     "it could not reach its code");
}

// Some unwinders that work from outside a process take the distance between addresses and file
// offsets to be the same for all code and its unwind tables. Abseil's symbolizer does so for
// position-independent code. False if that would cost too much.
static bool keep_distance(const struct output *output, struct chunk *chunk, uint64_t page) {
  const Elf64_Phdr *code = output->old_code;
  bool is_code = chunk->access & PF_X;
  bool decides_names = is_code && output->image->position_independent;
  uint64_t distance = code->p_vaddr - room_offset_of(&output->room, code->p_offset);
  if (distance % (decides_names ? max_u64(SMALLEST_PAGE, chunk->alignment) : page))
    return false;
  chunk->address = align_up(max_u64(output->end_address, output->end_offset + distance), page);
  chunk->offset = chunk->address - distance;
  uint64_t share = is_code ? output->image->file.bytes.size / GAP_DIVISOR : 0;
  return chunk->offset - output->end_offset <= (decides_names ? GAP_FOR_NAMES : SMALL_GAP) + share;
}

// The symbolizer's own text, its libraries, or the import that starts it.
static bool shows_abseil_symbolizer(const struct image *image) {
  static const char *const signs[] = {"/proc/self/task/%d/maps", "libabsl_symbolize",
                                      "libabsl_failure_signal_handler", "20InitializeSymbolizer"};
  for (size_t i = 0; i < COUNT_OF(signs); i++)
    if (bytes_contain(image->file.bytes, signs[i]))
      return true;
  return false;
}

static bool check_names(const struct output *output, struct error *error) {
  struct chunk code = {.access = PF_X, .alignment = 1};
  return !output->image->position_independent ||
         keep_distance(output, &code, output->machine->largest_page) ||
         !shows_abseil_symbolizer(output->image) ||
         fail(error,
              "it uses Abseil's symbolizer, which would misname the copies unless the file grew by "
              "over %d MiB",
              GAP_FOR_NAMES >> 20);
}

static void add_segment(struct output *output, const struct chunk *chunk) {
  Elf64_Phdr segment = segment_over(PT_LOAD, chunk);
  segment.p_align = max_u64(output->machine->largest_page, chunk->alignment);
  // The distance may be that of an input which was linked for smaller pages.
  while (segment.p_align > SMALLEST_PAGE && chunk->access & PF_X &&
         (segment.p_vaddr - segment.p_offset) % segment.p_align)
    segment.p_align /= 2;
  vector_push(output->arena, &output->new_segments, segment);
}

static void load_table_beyond(struct output *output) {
  const struct room *room = &output->room;
  struct chunk before = room->before;
  before.alignment = room_anchor(room);
  add_segment(output, &before);
  add_segment(output, &(struct chunk){.address = room->base + room->table,
                                      .offset = room->table,
                                      .size = room->end - room->table});
  output->end_address = room->base + room->end;
  output->end_offset = room->end;
}

static size_t count_new_headers(const struct image *image, const chunk_vector *chunks) {
  size_t count = 0;
  vector_each (chunk, chunks) {
    count += chunk == chunks->items || chunk->access != chunk[-1].access;
    count += chunk->needs_segment && !image_segment_of_type(image, chunk->segment_type);
  }
  return count;
}

struct output *output_new(const struct image *image, const reference_vector *references,
                          const chunk_vector *expected, struct arena *arena, struct error *error) {
  if (!check_input(image, error))
    return NULL;
  struct output *output = arena_new(arena, struct output);
  *output = (struct output){
      .image = image,
      .machine = machine_for(image->header.e_machine),
      .arena = arena,
      .references = references,
      .is_interpreter = is_interpreter(image, arena),
      .adds_segments = expected->count,
      .patches.contents.arena = arena,
  };
  output->in_place = find_tables_in_place(output);
  vector_append(arena, &output->dynamic, image->dynamic.items, image->dynamic.count);
  if (!room_plan(output, count_new_headers(image, expected), error))
    return NULL;
  measure_input(output);
  output->stretch = find_stretch_of_tables(output);
  if (!output->adds_segments)
    return output;
  if (!check_reach(output, error) ||
      (output->is_interpreter && !store_interpreter_zeros(output, error)))
    return NULL;
  avoid_offsets_of_zeros(output);
  if (output->room.is_beyond)
    load_table_beyond(output);
  return check_names(output, error) ? output : NULL;
}

static bool continues_segment(const struct output *output, const struct chunk *chunk) {
  return output->new_segments.count &&
         vector_last(&output->new_segments)->p_flags == (PF_R | chunk->access);
}

// A new segment starts on a page of its own in memory. Code does so in the file too, since
// libunwind finds its segment by the offset at which a mapping starts.
static void find_place(const struct output *output, struct chunk *chunk, uint64_t remainder) {
  uint64_t page = max_u64(output->machine->largest_page, chunk->alignment);
  if (continues_segment(output, chunk)) {
    chunk->address = output->end_address;
    chunk->offset = output->end_offset;
  } else if (!keep_distance(output, chunk, page)) {
    chunk->offset = align_up(output->end_offset, chunk->access & PF_X ? SMALLEST_PAGE : 1);
    chunk->offset = align_up(chunk->offset, chunk->alignment);
    chunk->address = align_up(output->end_address, page) + chunk->offset % page;
  }
  uint64_t gap = (remainder - chunk->address) % chunk->alignment;
  chunk->address += gap;
  chunk->offset += gap;
}

void place_chunk(struct output *output, struct chunk *chunk, uint64_t remainder) {
  find_place(output, chunk, remainder);
  if (!continues_segment(output, chunk))
    add_segment(output, chunk);
  Elf64_Phdr *segment = vector_last(&output->new_segments);
  output->end_address = chunk->address + chunk->size;
  output->end_offset = chunk->offset + chunk->size;
  segment->p_filesz = segment->p_memsz = output->end_address - segment->p_vaddr;
}

uint64_t output_next_address(const struct output *output, const struct chunk *chunk) {
  struct chunk placed = *chunk;
  find_place(output, &placed, 0);
  return placed.address;
}

void output_add(struct output *output, struct chunk chunk) {
  if (chunk.bytes.size)
    chunk.size = chunk.bytes.size;
  if (!chunk.size)
    return;
  chunk.joins_tables |= !output->adds_segments;
  chunk.floats |= chunk.replaces || chunk.follows || chunk.joins_tables;
  if (!chunk.floats)
    place_chunk(output, &chunk, 0);
  vector_push(output->arena, &output->chunks, chunk);
}

void output_patch(struct output *output, uint64_t address, struct bytes bytes) {
  const struct image *image = output->image;
  struct bytes old = image_bytes_at(image, address);
  assert(old.size && bytes.size <= old.size);
  patches_add(&output->patches, (uint64_t)(old.data - image->file.bytes.data), bytes);
}

bool output_adds_segments(const struct output *output) {
  return output->adds_segments;
}

struct section_table *output_sections(struct output *output) {
  return &output->sections;
}
