// Writes the new sections, a stretch at a time, so that none is ever in memory twice.
#include "coordinator/link/linker.h"

enum {
  STRETCH_SIZE = 256 << 10,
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

static bool write_slots(struct linker *linker, enum new_section which, struct buffer *out,
                        struct error *error) {
  const struct placed_section *section = &linker->sections[which];
  uint64_t written = 0;
  vector_each (slot, &section->slots) {
    uint64_t offset = linker->copies.items[slot->copy].addresses[slot->piece] - section->address;
    add_piece(linker, slot, offset - written - out->size, out);
    if (out->size < STRETCH_SIZE && slot != vector_last(&section->slots))
      continue;
    if (!file_write_at(linker->job->output, container_offset(linker->container, which) + written,
                       buffer_bytes(out), error))
      return false;
    written += out->size;
    out->size = 0;
  }
  return true;
}

bool write_sections(struct linker *linker, struct error *error) {
  struct buffer stretch = {.arena = linker->arena};
  for (enum new_section which = 0; which < NEW_SECTION_COUNT; which++) {
    struct bytes whole = linker->sections[which].bytes;
    if (whole.size && !file_write_at(linker->job->output,
                                     container_offset(linker->container, which), whole, error))
      return false;
    if (!write_slots(linker, which, &stretch, error))
      return false;
  }
  return true;
}
