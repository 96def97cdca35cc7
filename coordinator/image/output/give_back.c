// Pages that the repacked tables leave empty are cut out of the file. Addresses stay, so the first
// segment then ends with the tables, and all that follows lies that much earlier in the file. Code
// and unwind tables, old and new, still agree in their distance between address and offset.
#include "coordinator/image/output/layout.h"

enum {
  // The hole in memory costs the loader a system call, which is less than it is spared in reading
  // so many bytes of relocations.
  LEAST_CUT = 32 << 10,
  // Where the segment goes on after the tables, the rest needs a mapping of its own too.
  LEAST_CUT_WITH_SPLIT = 256 << 10,
  WINDOW_SIZE = 1 << 20,
};

bool pays_to_split_after_tables(const struct image *image, uint64_t freed) {
  return freed >= LEAST_CUT_WITH_SPLIT && !first_segment_ends_with_tables(image);
}

// Code that uses its ELF header may add file offsets to it, and so do older versions of Abseil.
static bool may_rely_on_offsets(const struct output *output) {
  return is_pinned(output->references, output->room.base) || shows_abseil_symbolizer(output->image);
}

// Offsets may change only by multiples of this.
static uint64_t largest_alignment(const struct output *output) {
  uint64_t alignment = output->adds_segments ? output->machine->largest_page : SMALLEST_PAGE;
  vector_each (segment, &output->image->segments)
    if (segment->p_type == PT_LOAD)
      alignment = max_u64(alignment, segment->p_align);
  vector_each (segment, &output->new_segments)
    alignment = max_u64(alignment, segment->p_align);
  return power_of_two_from(alignment);
}

// The offset of the section that follows the tables, or zero if there is none.
static uint64_t offset_of_rest(const struct output *output) {
  uint64_t next = output->stretch.end;
  for (uint64_t end = next + SMALLEST_PAGE; next < end; next++)
    if (image_section_at(output->image, next))
      return image_load_at(output->image, next) == image_load_at(output->image, output->room.base)
                 ? next - output->room.base
                 : 0;
  return 0;
}

static struct cut choose_cut(const struct output *output) {
  const struct stretch_of_tables *stretch = &output->stretch;
  uint64_t start = align_up(stretch->used_end - output->room.base, SMALLEST_PAGE);
  uint64_t end = (stretch->end - output->room.base) & -(uint64_t)SMALLEST_PAGE;
  uint64_t size = (end - min_u64(start, end)) & -largest_alignment(output);
  bool pays = stretch->ends_segment ? size >= LEAST_CUT
                                    : size >= LEAST_CUT_WITH_SPLIT &&
                                          output->may_split_after_tables && offset_of_rest(output);
  return pays && !may_rely_on_offsets(output) ? (struct cut){start, size} : (struct cut){0};
}

void dispose_of_room(struct output *output) {
  const struct stretch_of_tables *stretch = &output->stretch;
  const Elf64_Phdr *first = image_segment_of_type(output->image, PT_LOAD);
  if (!stretch->used_end)
    return;
  output->cut = choose_cut(output);
  uint64_t loaded_end = min_u64(stretch->end, first->p_vaddr + first->p_filesz);
  if (stretch->start < stretch->end)
    vector_push(output->arena, &output->vacated, {stretch->start, stretch->end, first});
  if (!output->cut.size && stretch->used_end < loaded_end)
    vector_push(output->arena, &output->vacancies, {stretch->used_end, loaded_end, first});
}

static Elf64_Phdr *first_load(const struct section_table *table) {
  Elf64_Phdr *segment = table->segments.items;
  while (segment->p_type != PT_LOAD)
    segment++;
  return segment;
}

// Adds a segment for the first one's bytes from `offset` on.
static void split_first_segment(struct output *output, uint64_t offset) {
  struct section_table *table = &output->sections;
  vector_push(table->arena, &table->segments, (Elf64_Phdr){0});
  Elf64_Phdr *first = first_load(table);
  Elf64_Phdr *rest = first + 1;
  memmove(rest, first, (size_t)(vector_last(&table->segments) - first) * sizeof *first);
  rest->p_offset += offset;
  rest->p_vaddr += offset;
  rest->p_paddr += offset;
  rest->p_filesz -= offset;
  rest->p_memsz -= offset;
  if (!has_code_below(output->image, rest->p_vaddr))
    first->p_flags &= ~(Elf64_Word)PF_X;
  vector_each (segment, &table->segments)
    if (segment->p_type == PT_PHDR)
      segment->p_filesz = segment->p_memsz = table->segments.count * sizeof(Elf64_Phdr);
}

static uint64_t offset_after(struct cut cut, uint64_t offset) {
  return offset < cut.offset ? offset : offset - min_u64(offset - cut.offset, cut.size);
}

static void lower_offsets(struct section_table *table, struct cut cut) {
  vector_each (segment, &table->segments)
    segment->p_offset = offset_after(cut, segment->p_offset);
  vector_each (section, &table->sections)
    if (section->header.sh_flags & SHF_ALLOC)
      section->header.sh_offset = offset_after(cut, section->header.sh_offset);
  table->unloaded_offset -= cut.size;
}

void fit_headers_to_tables(struct output *output) {
  const struct stretch_of_tables *stretch = &output->stretch;
  if (!stretch->used_end)
    return;
  uint64_t used = stretch->used_end - output->room.base;
  if (output->cut.size && !stretch->ends_segment)
    split_first_segment(output, offset_of_rest(output));
  Elf64_Phdr *first = first_load(&output->sections);
  if (output->cut.size || used > first->p_filesz)
    first->p_filesz = first->p_memsz = used;
  lower_offsets(&output->sections, output->cut);
}

bool make_cut(const struct output *output, int file, struct error *error) {
  struct cut cut = output->cut;
  if (!cut.size)
    return true;
  uint8_t *window = arena_array(output->arena, WINDOW_SIZE, 1);
  for (uint64_t from = cut.offset + cut.size; from < output->end_offset; from += WINDOW_SIZE) {
    size_t size = min_u64(output->end_offset - from, WINDOW_SIZE);
    if (!read_exactly(file, from, window, size, error) ||
        !file_write_at(file, from - cut.size, (struct bytes){window, size}, error))
      return false;
  }
  return true;
}
