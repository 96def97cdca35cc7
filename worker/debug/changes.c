#include "worker/debug/changes.h"

void change_write(struct buffer *list, struct change change) {
  buffer_integer(list, change.kind, sizeof(uint32_t));
  buffer_integer(list, change.section, sizeof(uint32_t));
  buffer_integer(list, change.key, sizeof(uint64_t));
  buffer_integer(list, change.content.size, sizeof(uint64_t));
  buffer_append(list, change.content.data, change.content.size);
  buffer_align(list, sizeof(uint64_t));
}

bool changes_read(struct bytes list, struct arena *arena, change_vector *changes,
                  struct error *error) {
  struct cursor cursor = cursor_over(list, "a list of changes");
  while (cursor_left(&cursor)) {
    struct change change = {.kind = cursor_u32(&cursor)};
    change.section = cursor_u32(&cursor);
    change.key = cursor_u64(&cursor);
    change.content = cursor_bytes(&cursor, cursor_u64(&cursor));
    cursor_seek(&cursor, align_up(cursor.offset, sizeof(uint64_t)));
    cursor.failed |= change.section >= DWARF_SECTION_COUNT;
    vector_push(arena, changes, change);
  }
  return cursor_check(&cursor, error);
}
