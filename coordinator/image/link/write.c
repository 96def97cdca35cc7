// Writes a chunk of pieces, a stretch at a time, so that it is never in memory twice.
#include "coordinator/image/link/linker.h"

#include "common/base/parallel.h"

enum {
  STRETCH_SIZE = 256 << 10,
};

// Consecutive slots.
struct stretch {
  uint64_t start; // Its address: where the piece before it ends.
  const struct slot *slots;
  size_t count;
};

struct writer {
  struct linker *linker;
  const struct chunk *chunk;
  int file;
  VECTOR(struct stretch) stretches;
  struct arena arenas[MOST_LANES];
  struct buffer buffers[MOST_LANES];
};

static void add_piece(struct linker *linker, const struct slot *slot, uint64_t gap,
                      struct buffer *out) {
  struct copy *copy = &linker->copies.items[slot->copy];
  struct bytes bytes = copy->fragment->pieces[slot->piece];
  uint8_t *padding = buffer_extend(out, gap + bytes.size);
  if (slot->piece < CODE_PIECES)
    linker->target->fill_with_traps(padding, gap);
  else
    memset(padding, 0, gap);
  uint8_t *piece = memcpy(padding + gap, bytes.data, bytes.size);
  vector_each (fixup, &copy->fragment->fixups)
    if (fixup->piece == slot->piece && !apply_fixup(linker, copy, fixup, piece))
      copy->is_out_of_reach = true;
}

static bool write_stretch(void *context, size_t item, unsigned lane, struct error *error) {
  struct writer *writer = context;
  struct linker *linker = writer->linker;
  const struct stretch *stretch = &writer->stretches.items[item];
  struct buffer out = writer->buffers[lane];
  out.arena = &writer->arenas[lane];
  out.size = 0;
  for (const struct slot *slot = stretch->slots; slot < stretch->slots + stretch->count; slot++)
    add_piece(linker, slot,
              linker->copies.items[slot->copy].addresses[slot->piece] - stretch->start - out.size,
              &out);
  writer->buffers[lane] = out;
  uint64_t offset = writer->chunk->offset + (stretch->start - writer->chunk->address);
  return file_write_at(writer->file, offset, buffer_bytes(&out), error);
}

static void cut_stretches(struct writer *writer, const struct pieces *pieces) {
  struct linker *linker = writer->linker;
  struct stretch stretch = {writer->chunk->address, pieces->slots.items, 0};
  vector_each (slot, &pieces->slots) {
    const struct copy *copy = &linker->copies.items[slot->copy];
    stretch.count++;
    if (copy->addresses[slot->piece] - stretch.start < STRETCH_SIZE &&
        slot != vector_last(&pieces->slots))
      continue;
    vector_push(linker->arena, &writer->stretches, stretch);
    stretch = (struct stretch){
        copy->addresses[slot->piece] + copy->fragment->pieces[slot->piece].size, slot + 1, 0};
  }
}

bool write_pieces(const struct chunk *chunk, int file, struct error *error) {
  const struct pieces *pieces = chunk->context;
  struct writer writer = {.linker = pieces->linker, .chunk = chunk, .file = file};
  cut_stretches(&writer, pieces);
  const struct parallel_work work = {writer.stretches.count, &writer, write_stretch, NULL};
  bool written = parallel_run(writer.linker->job->threads, &work, error);
  for (size_t lane = 0; lane < MOST_LANES; lane++)
    arena_release(&writer.arenas[lane]);
  return written;
}
