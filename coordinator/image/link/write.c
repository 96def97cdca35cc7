// Writes the new sections, a stretch at a time, so that none is ever in memory twice.
#include "coordinator/image/link/linker.h"

#include "common/base/parallel.h"

enum {
  STRETCH_SIZE = 256 << 10,
};

// Consecutive slots of a section, or with none, all its bytes.
struct stretch {
  enum new_section section;
  uint64_t start; // Its address: where the piece before it ends.
  const struct slot *slots;
  size_t count;
};

struct writer {
  struct linker *linker;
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
  const struct placed_section *section = &linker->sections[stretch->section];
  struct buffer out = writer->buffers[lane];
  out.arena = &writer->arenas[lane];
  out.size = 0;
  for (const struct slot *slot = stretch->slots; slot && slot < stretch->slots + stretch->count;
       slot++)
    add_piece(linker, slot,
              linker->copies.items[slot->copy].addresses[slot->piece] - stretch->start - out.size,
              &out);
  writer->buffers[lane] = out;
  return file_write_at(linker->job->output,
                       container_offset(linker->container, stretch->section) + stretch->start -
                           section->address,
                       stretch->count ? buffer_bytes(&out) : section->bytes, error);
}

static void cut_section(struct writer *writer, enum new_section which) {
  struct linker *linker = writer->linker;
  const struct placed_section *section = &linker->sections[which];
  struct stretch stretch = {which, section->address, section->slots.items, 0};
  if (section->bytes.size)
    vector_push(linker->arena, &writer->stretches, stretch);
  vector_each (slot, &section->slots) {
    const struct copy *copy = &linker->copies.items[slot->copy];
    stretch.count++;
    if (copy->addresses[slot->piece] - stretch.start < STRETCH_SIZE &&
        slot != vector_last(&section->slots))
      continue;
    vector_push(linker->arena, &writer->stretches, stretch);
    stretch = (struct stretch){
        which, copy->addresses[slot->piece] + copy->fragment->pieces[slot->piece].size, slot + 1,
        0};
  }
}

bool write_sections(struct linker *linker, struct error *error) {
  struct writer writer = {.linker = linker};
  for (enum new_section which = 0; which < NEW_SECTION_COUNT; which++)
    cut_section(&writer, which);
  const struct parallel_work work = {writer.stretches.count, &writer, write_stretch, NULL};
  bool written = parallel_run(linker->job->threads, &work, error);
  for (size_t lane = 0; lane < MOST_LANES; lane++)
    arena_release(&writer.arenas[lane]);
  return written;
}
