#include "common/model/frame_notes.h"

#include "common/base/cursor.h"

void frame_note_write(const struct frame_note *note, uint64_t original, struct buffer *out) {
  buffer_sleb(out, (int64_t)(note->context - original));
  buffer_uleb(out, (uint64_t)note->size << 1 | note->is_copy);
  buffer_sleb(out, note->pushed);
}

static struct frame_note read_note(struct cursor *cursor, uint64_t original) {
  uint64_t context = original + (uint64_t)cursor_sleb(cursor);
  uint64_t size_and_kind = cursor_uleb(cursor);
  return (struct frame_note){context, (uint32_t)(size_and_kind >> 1), (int32_t)cursor_sleb(cursor),
                             size_and_kind & 1};
}

static void add_row(carried_row_vector *rows, struct carried_row row, struct arena *arena) {
  if (rows->count && vector_last(rows)->offset == row.offset)
    rows->count--;
  if (!rows->count || vector_last(rows)->index != row.index ||
      vector_last(rows)->pushed != row.pushed)
    vector_push(arena, rows, row);
}

carried_row_vector frame_notes_carry(struct bytes notes, uint64_t original,
                                     const address_vector *starts, struct arena *arena) {
  carried_row_vector rows = {0};
  struct cursor cursor = cursor_over(notes, "frame notes");
  for (uint32_t offset = 0; cursor_left(&cursor);) {
    struct frame_note note = read_note(&cursor, original);
    uint32_t next = (uint32_t)max_u64(vector_lower_bound(starts, note.context + 1), 1);
    add_row(&rows, (struct carried_row){offset, next - 1, note.pushed}, arena);
    for (; note.is_copy && next < starts->count; next++) {
      uint64_t distance = starts->items[next] - note.context;
      if (distance >= note.size)
        break;
      add_row(&rows, (struct carried_row){offset + (uint32_t)distance, next, note.pushed}, arena);
    }
    offset += note.size;
  }
  return rows;
}
