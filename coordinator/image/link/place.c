// The chunks that are made of the copies' pieces. Planning one gives its pieces their addresses.
#include "coordinator/image/link/linker.h"

enum {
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

static struct pieces *new_pieces(struct linker *linker) {
  struct pieces *pieces = arena_new(&linker->contents, struct pieces);
  pieces->linker = linker;
  return pieces;
}

static void add_slot(struct pieces *pieces, uint32_t copy, enum piece piece) {
  struct linker *linker = pieces->linker;
  if (linker->copies.items[copy].fragment->pieces[piece].size)
    vector_push(&linker->contents, &pieces->slots, {copy, piece});
}

static void place_pieces(struct pieces *pieces, struct chunk *chunk) {
  struct linker *linker = pieces->linker;
  uint64_t start = output_next_address(linker->output, chunk);
  uint64_t end = start;
  vector_each (slot, &pieces->slots) {
    struct copy *copy = &linker->copies.items[slot->copy];
    uint64_t alignment = alignment_of(linker, copy->fragment, slot->piece);
    uint64_t address = avoid_errata(linker, copy, slot->piece, align_up(end, alignment), alignment);
    copy->addresses[slot->piece] = address;
    end = address + copy->fragment->pieces[slot->piece].size;
    if (slot->piece < CODE_PIECES)
      linker->end_of_code = end;
  }
  chunk->size = end - start;
  chunk->write = write_pieces;
  chunk->context = pieces;
}

// One kind of piece, of the first `count` copies in their order.
static bool plan_pieces(struct linker *linker, enum piece piece, size_t count,
                        struct chunk *chunk) {
  struct pieces *pieces = new_pieces(linker);
  for (size_t i = 0; i < count; i++)
    add_slot(pieces, linker->order.items[i], piece);
  place_pieces(pieces, chunk);
  return true;
}

bool plan_hot_text(struct linker *linker, struct chunk *chunk, struct error *error) {
  (void)error;
  if (switch_on(linker->job->recipe, SWITCH_HUGE_PAGES))
    chunk->alignment = HUGE_PAGE;
  return plan_pieces(linker, PIECE_HOT, linker->hot_count, chunk);
}

bool plan_cold_text(struct linker *linker, struct chunk *chunk, struct error *error) {
  (void)error;
  struct pieces *pieces = new_pieces(linker);
  for (size_t i = 0; i < linker->order.count; i++) {
    if (i >= linker->hot_count)
      add_slot(pieces, linker->order.items[i], PIECE_HOT);
    add_slot(pieces, linker->order.items[i], PIECE_COLD);
  }
  place_pieces(pieces, chunk);
  return true;
}

bool plan_jump_tables(struct linker *linker, struct chunk *chunk, struct error *error) {
  (void)error;
  return plan_pieces(linker, PIECE_TABLES, linker->order.count, chunk);
}

bool plan_exception_tables(struct linker *linker, struct chunk *chunk, struct error *error) {
  (void)error;
  return plan_pieces(linker, PIECE_EXCEPTIONS, linker->order.count, chunk);
}
