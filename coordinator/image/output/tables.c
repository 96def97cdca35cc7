// The loader's tables that leave their places: because the program headers need those, or because
// a chunk replaces or follows them. They go after all other chunks.
#include "common/elf/front.h"
#include "coordinator/image/output/layout.h"

bool is_pinned(const reference_vector *references, uint64_t address) {
  reference_vector uses;
  vector_slice(&uses, references, address, address + 1);
  vector_each (use, &uses)
    if (use->kind == REFERENCE_FRONT)
      return true;
  return false;
}

static bool uses_dynamic_section(const struct output *output) {
  const Elf64_Phdr *dynamic = image_segment_of_type(output->image, PT_DYNAMIC);
  return dynamic && is_pinned(output->references, dynamic->p_vaddr);
}

bool inspects_own_tables(const struct output *output) {
  return uses_dynamic_section(output) && !output->is_interpreter;
}

bool must_stay(const struct output *output, const struct section *section) {
  return section == output->in_place.strings || section == output->in_place.symbols ||
         is_pinned(output->references, section->header.sh_addr);
}

bool is_free_to_move(const struct output *output, const struct section *table) {
  struct bytes loaded = image_bytes_at(output->image, table->header.sh_addr);
  return is_loader_table(table) && !(table->header.sh_flags & SHF_WRITE) &&
         !must_stay(output, table) && loaded.data == table->bytes.data &&
         loaded.size >= table->bytes.size;
}

uint64_t alignment_when_moved(const struct section *section) {
  uint64_t alignment = min_u64(section->header.sh_addralign, SMALLEST_PAGE);
  return power_of_two_from(max_u64(alignment, sizeof(uint64_t)));
}

// A chunk that only moves the input's bytes may take several sections.
static bool replaces_byte(const struct chunk *chunk, uint64_t address) {
  return chunk->replaces &&
         address - old_address(chunk) <
             (has_own_content(chunk) ? chunk->replaces->bytes.size : chunk->size);
}

const struct chunk *chunk_replacing(const struct output *output, uint64_t address) {
  if (replaces_byte(&output->room.slid, address))
    return &output->room.slid;
  vector_each (chunk, &output->chunks)
    if (replaces_byte(chunk, address))
      return chunk;
  return NULL;
}

// Sends the section along as it is, unless a chunk replaces it already.
static void move_table(struct output *output, const struct section *table) {
  vector_each (chunk, &output->chunks)
    if (chunk->replaces && old_address(chunk) == table->header.sh_addr)
      return;
  output_add(output, (struct chunk){.replaces = table, .size = table->bytes.size});
}

// Whether the strings name an import by which a program can come to its own dynamic section.
static bool may_find_own_tables(struct bytes strings) {
  static const char *const imports[] = {"dl_iterate_phdr", "dlinfo", "dladdr1", "_r_debug"};
  for (size_t i = 0; strings.size && i < COUNT_OF(imports); i++)
    if (memmem(strings.data, strings.size, imports[i], strlen(imports[i]) + 1))
      return true;
  return false;
}

// Before glibc 2.31, ldconfig finds the strings in the file by the first segment's distance between
// address and offset. A new segment cannot keep that, since strip closes gaps. The symbols may
// leave without the strings, unless the library itself may count them by the distance between the
// two.
struct tables_in_place find_tables_in_place(const struct output *output) {
  const struct image *image = output->image;
  const struct section *symbols = image_section_of_type(image, SHT_DYNSYM);
  if (!symbols || symbols->header.sh_link >= image->sections.count)
    return (struct tables_in_place){0};
  const struct section *strings = &image->sections.items[symbols->header.sh_link];
  if (!may_meet_old_ldconfig(image, strings->bytes))
    return (struct tables_in_place){0};
  bool may_count = strings->header.sh_addr == symbols->header.sh_addr + symbols->bytes.size &&
                   !output->is_interpreter &&
                   (uses_dynamic_section(output) || may_find_own_tables(strings->bytes));
  return (struct tables_in_place){strings, may_count ? symbols : NULL};
}

// Code in any image may count the symbols by the distance to the strings that follow them. But in a
// program at a fixed address, patchelf 0.17 lets strings that lie past .dynamic outgrow their
// segment, so there they follow only if the program itself may look.
static void keep_strings_after_symbols(struct output *output) {
  const struct image *image = output->image;
  const struct section *symbols = image_section_of_type(image, SHT_DYNSYM);
  if (!symbols || symbols->header.sh_link >= image->sections.count)
    return;
  const struct section *strings = &image->sections.items[symbols->header.sh_link];
  if (!image->position_independent && !uses_dynamic_section(output) &&
      !may_find_own_tables(strings->bytes))
    return;
  const struct section *pair[] = {symbols, strings};
  if (strings->header.sh_addr != symbols->header.sh_addr + symbols->bytes.size ||
      !(chunk_replacing(output, symbols->header.sh_addr) ||
        chunk_replacing(output, strings->header.sh_addr)))
    return;
  for (size_t i = 0; i < COUNT_OF(pair); i++)
    if (is_free_to_move(output, pair[i]))
      move_table(output, pair[i]);
}

static void place_table(struct output *output, struct chunk *table) {
  table->alignment = alignment_when_moved(table->replaces);
  place_chunk(output, table, old_address(table));
  vector_each (chunk, &output->chunks)
    if (chunk->follows && chunk->follows->header.sh_addr == old_address(table))
      place_chunk(output, chunk, 0);
}

struct ranked_table {
  uint64_t old_address;
  struct chunk *chunk;
};

void place_tables(struct output *output) {
  vector_each (section, &output->room.evicted)
    move_table(output, *section);
  for (size_t i = 0; i < output->chunks.count; i++)
    if (output->chunks.items[i].follows)
      move_table(output, output->chunks.items[i].follows);
  keep_strings_after_symbols(output);
  // In their old order and at their old distances, since a tag or a header may span several.
  VECTOR(struct ranked_table) tables = {0};
  vector_each (chunk, &output->chunks)
    if (chunk->replaces)
      vector_push(output->arena, &tables, {old_address(chunk), chunk});
  vector_sort(&tables);
  vector_each (table, &tables)
    place_table(output, table->chunk);
}
