// The loader's tables that leave their places: because the program headers need those, or because
// a chunk replaces or follows them. They are placed last, with the other chunks that float.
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

// Start-up code may register unwind records with libgcc by their address. The scan finds that, but
// it is so common in static programs that they are not left to it.
static bool may_register_frames(const struct output *output) {
  const struct section *strings = image_section_named(output->image, ".dynstr");
  return !strings || bytes_contain(strings->bytes, "__register_frame_info") ||
         !(output->is_interpreter || image_has_tag(output->image, DT_NEEDED));
}

bool is_free_to_move(const struct output *output, const struct section *table) {
  struct bytes loaded = image_bytes_at(output->image, table->header.sh_addr);
  return (is_loader_table(table) || (is_unwind_table(table) && !may_register_frames(output))) &&
         !(table->header.sh_flags & SHF_WRITE) && !must_stay(output, table) &&
         loaded.data == table->bytes.data && loaded.size >= table->bytes.size;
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

void move_table(struct output *output, const struct section *table) {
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

struct ranked_chunk {
  uint64_t rank;
  struct chunk *chunk;
};
typedef VECTOR(struct ranked_chunk) ranked_chunk_vector;

// A tag or a header may span several sections of one type, and code may count the symbols by the
// distance to the strings.
static bool belong_together(const struct section *first, const struct section *second) {
  return first->header.sh_type == second->header.sh_type ||
         (first->header.sh_type == SHT_DYNSYM && second->header.sh_type == SHT_STRTAB);
}

// The tables in their old order, each with what follows it, and then the other chunks that float.
static struct chunk_group list_floating(struct output *output) {
  ranked_chunk_vector ranked = {0};
  vector_each (chunk, &output->chunks) {
    uint64_t rank = chunk->follows    ? chunk->follows->header.sh_addr + 1
                    : chunk->replaces ? old_address(chunk)
                                      : UINT64_MAX;
    if (chunk->floats && !chunk->is_packed)
      vector_push(output->arena, &ranked, {rank, chunk});
  }
  vector_sort(&ranked);
  struct chunk_group all = {.items = arena_new_array(output->arena, struct chunk *, ranked.count)};
  vector_each (next, &ranked)
    all.items[all.count++] = next->chunk;
  return all;
}

struct ranked_group {
  uint64_t rank;
  struct chunk_group group;
  bool is_placed;
};

// What the loader reads at every start gets the first choice of pages that it touches anyway, and
// otherwise the largest, which wastes least. Beside a GNU hash table, glibc never reads the other.
static uint64_t rank_of(const struct chunk_group *group) {
  const struct chunk *first = group->items[0];
  bool is_read_at_start = is_tied_to_table(first) && first->replaces->header.sh_type != SHT_HASH;
  uint64_t size = 0;
  vector_each (chunk, group)
    size += (*chunk)->size;
  return (is_read_at_start ? INT64_MAX : UINT64_MAX) - size;
}

static void place_floating(struct output *output) {
  struct chunk_group all = list_floating(output);
  VECTOR(struct ranked_group) groups = {0};
  const struct section *last = NULL;
  vector_each (member, &all) {
    const struct section *table = (*member)->replaces;
    if (groups.count && ((*member)->follows || (last && table && belong_together(last, table))))
      vector_last(&groups)->group.count++;
    else
      vector_push(output->arena, &groups, {.group = {member, 1}});
    if (!(*member)->follows)
      last = is_tied_to_table(*member) ? table : NULL;
  }
  vector_each (next, &groups)
    next->rank = rank_of(&next->group);
  vector_sort(&groups);
  vector_each (next, &groups)
    next->is_placed = place_at_home(output, &next->group);
  vector_each (next, &groups)
    if (!next->is_placed)
      place_anywhere(output, &next->group);
}

bool place_tables(struct output *output, struct error *error) {
  vector_each (section, &output->room.evicted)
    move_table(output, *section);
  for (size_t i = 0; i < output->chunks.count; i++)
    if (output->chunks.items[i].follows)
      move_table(output, output->chunks.items[i].follows);
  keep_strings_after_symbols(output);
  if (!repack_tables(output, error))
    return false;
  vacate_rest_of_stretch(output);
  vector_each (chunk, &output->chunks) {
    if (!chunk->replaces)
      continue;
    if (is_tied_to_table(chunk))
      chunk->alignment = alignment_when_moved(chunk->replaces);
    if (!output->stretch.used_end || !is_loader_table(chunk->replaces))
      vacate(output, chunk->replaces);
  }
  place_floating(output);
  cover_starts_of_segments(output);
  return true;
}
