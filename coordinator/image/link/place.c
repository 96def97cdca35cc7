// Gives every piece its address.
#include "coordinator/image/link/linker.h"

enum {
  CACHE_LINE = 64,
  HUGE_PAGE = 2 << 20,
  // The C++ ABI takes an odd member-function pointer for an offset into a vtable.
  ENTRY_ALIGNMENT = 2,
  DATA_ALIGNMENT = 8,
  // Errata depend on the offset in a page, so more tries than this cannot help.
  LONGEST_SHIFT = 4096,
};

static uint64_t alignment_of(const struct linker *linker, const struct fragment *fragment,
                             unsigned piece) {
  if (piece >= CODE_PIECES)
    return DATA_ALIGNMENT;
  uint64_t least = linker->target->instruction_alignment;
  return piece == PIECE_HOT ? max_u64(max_u64(least, ENTRY_ALIGNMENT), fragment->alignment) : least;
}

static uint64_t avoid_errata(const struct linker *linker, struct copy *copy, unsigned piece,
                             uint64_t address, uint64_t alignment) {
  if (piece >= CODE_PIECES || !linker->target->may_place)
    return address;
  for (uint64_t shift = 0; shift < LONGEST_SHIFT; shift += alignment)
    if (linker->target->may_place(copy->fragment->pieces[piece], address + shift))
      return address + shift;
  copy->is_out_of_reach = true;
  return address;
}

static void place_slots(struct linker *linker, enum new_section which, uint64_t section_alignment) {
  struct placed_section *section = &linker->sections[which];
  if (!section->slots.count)
    return;
  section->address = container_begin(linker->container, which, section_alignment);
  uint64_t end = section->address;
  vector_each (slot, &section->slots) {
    struct copy *copy = &linker->copies.items[slot->copy];
    uint64_t alignment = alignment_of(linker, copy->fragment, slot->piece);
    uint64_t address = avoid_errata(linker, copy, slot->piece, align_up(end, alignment), alignment);
    copy->addresses[slot->piece] = address;
    end = address + copy->fragment->pieces[slot->piece].size;
  }
  section->size = end - section->address;
  container_end(linker->container, which, section->size);
}

static void add_slot(struct linker *linker, enum new_section section, uint32_t copy,
                     enum piece piece) {
  if (linker->copies.items[copy].fragment->pieces[piece].size)
    vector_push(linker->arena, &linker->sections[section].slots, {copy, piece});
}

static void add_other_pieces(struct linker *linker, uint32_t copy) {
  add_slot(linker, NEW_COLD_TEXT, copy, PIECE_COLD);
  add_slot(linker, NEW_TABLES, copy, PIECE_TABLES);
  add_slot(linker, NEW_EXCEPTIONS, copy, PIECE_EXCEPTIONS);
}

void place_code(struct linker *linker) {
  index_vector order = order_functions(linker);
  bool *is_hot = arena_new_array(linker->arena, bool, linker->copies.count);
  vector_each (copy, &order) {
    is_hot[*copy] = true;
    add_slot(linker, NEW_HOT_TEXT, *copy, PIECE_HOT);
    add_other_pieces(linker, *copy);
  }
  for (uint32_t copy = 0; copy < linker->copies.count; copy++) {
    if (!is_hot[copy]) {
      add_slot(linker, NEW_COLD_TEXT, copy, PIECE_HOT);
      add_other_pieces(linker, copy);
    }
  }
  place_slots(linker, NEW_HOT_TEXT,
              switch_on(linker->job->recipe, SWITCH_HUGE_PAGES) ? HUGE_PAGE : CACHE_LINE);
  place_slots(linker, NEW_COLD_TEXT, CACHE_LINE);
}

void place_data(struct linker *linker) {
  place_slots(linker, NEW_TABLES, DATA_ALIGNMENT);
  place_slots(linker, NEW_EXCEPTIONS, DATA_ALIGNMENT);
}

void place_bytes(struct linker *linker, enum new_section section, uint64_t address,
                 struct bytes bytes) {
  linker->sections[section] =
      (struct placed_section){.address = address, .size = bytes.size, .bytes = bytes};
  container_end(linker->container, section, bytes.size);
}
