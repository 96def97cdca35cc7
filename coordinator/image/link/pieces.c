// The chunks that are made of the copies' pieces. Planning one gives its pieces their addresses.
// It is written a few pieces at a time, so that it is never in memory twice.
#include "common/base/parallel.h"
#include "coordinator/image/link/linker.h"

enum {
  HUGE_PAGE = 2 << 20,
  // The C++ ABI takes an odd member-function pointer for an offset into a vtable.
  ENTRY_ALIGNMENT = 2,
  DATA_ALIGNMENT = 8,
  // Errata depend on the offset in a page, so more tries than this cannot help.
  LONGEST_SHIFT = 4096,
  PIECES_PER_WRITE = 256,
};

// One piece of one copy.
struct slot {
  uint32_t copy;
  uint32_t piece;
};

struct pieces {
  struct linker *linker;
  VECTOR(struct slot) slots; // By address.
};

struct writer {
  const struct chunk *chunk;
  int file;
  struct arena arenas[MOST_LANES];
  struct buffer buffers[MOST_LANES];
};

// Appends the piece to `out`, which starts at the address `start`, and fills in its fix-ups.
static void append_piece(const struct linker *linker, struct slot slot, uint64_t start,
                         struct buffer *out) {
  struct copy *copy = &linker->copies.items[slot.copy];
  struct bytes bytes = copy->fragment->pieces[slot.piece];
  uint64_t gap = copy->addresses[slot.piece] - start - out->size;
  uint8_t *padding = buffer_extend(out, gap + bytes.size);
  if (slot.piece < CODE_PIECES)
    linker->target->fill_with_traps(padding, gap);
  else
    memset(padding, 0, gap);
  uint8_t *piece = memcpy(padding + gap, bytes.data, bytes.size);
  vector_each (fixup, &copy->fragment->fixups)
    if (fixup->piece == slot.piece && !apply_fixup(linker, copy, fixup, piece))
      copy->is_out_of_reach = true;
}

static uint64_t end_of(const struct linker *linker, struct slot slot) {
  const struct copy *copy = &linker->copies.items[slot.copy];
  return copy->addresses[slot.piece] + copy->fragment->pieces[slot.piece].size;
}

static bool write_some(void *context, size_t item, unsigned lane, struct error *error) {
  struct writer *writer = context;
  const struct chunk *chunk = writer->chunk;
  const struct pieces *pieces = chunk->context;
  size_t first = item * PIECES_PER_WRITE;
  uint64_t start = first ? end_of(pieces->linker, pieces->slots.items[first - 1]) : chunk->address;
  struct buffer out = writer->buffers[lane];
  out.arena = &writer->arenas[lane];
  out.size = 0;
  for (size_t i = first; i < min_u64(first + PIECES_PER_WRITE, pieces->slots.count); i++)
    append_piece(pieces->linker, pieces->slots.items[i], start, &out);
  writer->buffers[lane] = out;
  return file_write_at(writer->file, chunk->offset + (start - chunk->address), buffer_bytes(&out),
                       error);
}

static bool write_pieces(const struct chunk *chunk, int file, struct error *error) {
  const struct pieces *pieces = chunk->context;
  struct writer writer = {.chunk = chunk, .file = file};
  size_t writes = align_up(pieces->slots.count, PIECES_PER_WRITE) / PIECES_PER_WRITE;
  const struct parallel_work work = {writes, &writer, write_some, NULL};
  bool written = parallel_run(pieces->linker->job->threads, &work, error);
  for (size_t lane = 0; lane < MOST_LANES; lane++)
    arena_release(&writer.arenas[lane]);
  return written;
}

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

// Puts the piece, if the copy has one, at `end` or soon after. Returns the new end.
static uint64_t place_piece(struct pieces *pieces, struct slot slot, uint64_t end) {
  struct linker *linker = pieces->linker;
  struct copy *copy = &linker->copies.items[slot.copy];
  if (!copy->fragment->pieces[slot.piece].size)
    return end;
  vector_push(&linker->contents, &pieces->slots, slot);
  uint64_t alignment = alignment_of(linker, copy->fragment, slot.piece);
  copy->addresses[slot.piece] =
      avoid_errata(linker, copy, slot.piece, align_up(end, alignment), alignment);
  if (slot.piece < CODE_PIECES)
    linker->end_of_code = end_of(linker, slot);
  return end_of(linker, slot);
}

// All of a copy that is not expected to run counts as cold.
static bool plan_pieces(struct linker *linker, enum piece kind, struct chunk *chunk) {
  struct pieces *pieces = chunk->context = arena_new(&linker->contents, struct pieces);
  pieces->linker = linker;
  uint64_t start = output_next_address(linker->output, chunk);
  uint64_t end = start;
  for (size_t i = 0; i < linker->order.count; i++) {
    if (kind == (i < linker->hot_count ? PIECE_HOT : PIECE_COLD))
      end = place_piece(pieces, (struct slot){linker->order.items[i], PIECE_HOT}, end);
    if (kind != PIECE_HOT)
      end = place_piece(pieces, (struct slot){linker->order.items[i], kind}, end);
  }
  chunk->size = end - start;
  chunk->write = write_pieces;
  return true;
}

bool plan_hot_text(struct linker *linker, struct chunk *chunk) {
  if (switch_on(linker->job->recipe, SWITCH_HUGE_PAGES))
    chunk->alignment = HUGE_PAGE;
  return plan_pieces(linker, PIECE_HOT, chunk);
}

bool plan_cold_text(struct linker *linker, struct chunk *chunk) {
  return plan_pieces(linker, PIECE_COLD, chunk);
}

bool plan_jump_tables(struct linker *linker, struct chunk *chunk) {
  return plan_pieces(linker, PIECE_TABLES, chunk);
}

bool plan_exception_tables(struct linker *linker, struct chunk *chunk) {
  return plan_pieces(linker, PIECE_EXCEPTIONS, chunk);
}
