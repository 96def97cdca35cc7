#include "common/base/directory.h"

#include <assert.h>

static uint64_t key_at(const void *items, size_t index, size_t size) {
  return load_le((const char *)items + index * size, sizeof(uint64_t));
}

struct directory directory_build(struct arena *arena, const void *items, size_t count,
                                 size_t size) {
  if (!count)
    return (struct directory){0};
  assert(count <= UINT32_MAX);
  struct directory directory = {.lowest = key_at(items, 0, size)};
  uint64_t span = key_at(items, count - 1, size) - directory.lowest;
  while (span >> directory.shift > count)
    directory.shift++;
  directory.part_count = (span >> directory.shift) + 1;
  uint32_t *firsts = arena_new_array(arena, uint32_t, directory.part_count + 1);
  for (size_t i = 0; i < count; i++)
    firsts[((key_at(items, i, size) - directory.lowest) >> directory.shift) + 1]++;
  for (size_t part = 0; part < directory.part_count; part++)
    firsts[part + 1] += firsts[part];
  directory.firsts = firsts;
  return directory;
}
