#include "worker/debug/probes.h"

#include <assert.h>

#include "common/base/cursor.h"

#define PROBE_OWNER "stapsdt"

enum {
  NT_STAPSDT = 3,
  NOTE_ALIGNMENT = 4,
};

// A breakpoint in the middle of an entry's jump would send it astray.
static bool is_overwritten(const struct address_map *map, uint64_t address) {
  const struct mapped_patch *patch = vector_floor(&map->patches, address);
  return patch && address - patch->address < patch->size;
}

// A probe's description starts with its address, at `field` in the note.
static void add_probe(struct bytes note, size_t field, const struct translation *translation,
                      struct buffer *out) {
  assert(note.data);
  uint64_t address = load_le(note.data + field, sizeof address);
  if (!is_overwritten(translation->map, address))
    buffer_append(out, note.data, note.size);
  stand_in_vector copies = {0};
  translation_find(translation, (struct range){address, address + 1}, out->arena, &copies);
  vector_each (copy, &copies) {
    if (!copy->is_instruction)
      continue;
    buffer_align(out, NOTE_ALIGNMENT);
    buffer_append(out, note.data, note.size);
    store_le(out->data + out->size - note.size + field, copy->address, sizeof address);
  }
}

bool probes_rewrite(struct bytes notes, const struct translation *translation, struct arena *arena,
                    struct bytes *rewritten, struct error *error) {
  struct buffer out = {.arena = arena};
  struct cursor cursor = cursor_over(notes, PROBE_SECTION);
  while (notes.data && cursor_left(&cursor)) {
    size_t start = cursor.offset;
    uint32_t owner_size = cursor_u32(&cursor);
    uint32_t content_size = cursor_u32(&cursor);
    uint32_t type = cursor_u32(&cursor);
    const char *owner = string_at(cursor_bytes(&cursor, align_up(owner_size, NOTE_ALIGNMENT)), 0);
    size_t field = cursor.offset - start;
    cursor_bytes(&cursor, content_size);
    if (!cursor_check(&cursor, error))
      return false;
    struct bytes note = {notes.data + start, cursor.offset - start};
    if (type == NT_STAPSDT && owner && !strcmp(owner, PROBE_OWNER) &&
        content_size >= sizeof(uint64_t))
      add_probe(note, field, translation, &out);
    else
      buffer_append(&out, note.data, note.size);
    buffer_align(&out, NOTE_ALIGNMENT);
    cursor_seek(&cursor, min_u64(align_up(cursor.offset, NOTE_ALIGNMENT), notes.size));
  }
  *rewritten = buffer_bytes(&out);
  return true;
}
