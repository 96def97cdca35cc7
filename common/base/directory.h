// Speeds up searches in a large sorted vector whose keys are spread about evenly, as addresses in
// an image are. The range of the keys is cut into equal parts, and only the key's own is searched,
// which takes two cache misses where a binary search takes ten. Uneven keys cost no more than that.
#pragma once

#include "common/base/vector.h"

// A zeroed one serves an empty vector. It is void once the vector changes.
struct directory {
  uint64_t lowest;
  unsigned shift;
  size_t part_count;
  const uint32_t *firsts; // The first item of each part, and then the number of items.
};

struct directory directory_build(struct arena *arena, const void *items, size_t count, size_t size);
#define vector_directory(arena, vector)                                                            \
  directory_build((arena), (vector)->items, (vector)->count, vector_item_size(vector))

// As lower_bound().
static inline size_t directory_search(const struct directory *directory, const void *items,
                                      size_t size, uint64_t key) {
  if (key <= directory->lowest || !directory->part_count)
    return 0;
  size_t part = min_u64((key - directory->lowest) >> directory->shift, directory->part_count - 1);
  size_t first = directory->firsts[part];
  return first + lower_bound((const char *)items + first * size,
                             directory->firsts[part + 1] - first, size, key);
}
#define directory_lower_bound(directory, vector, key)                                              \
  directory_search((directory), (vector)->items, vector_item_size(vector), (key))
#define directory_floor(directory, vector, key)                                                    \
  ((__typeof__((vector)->items))item_before(                                                       \
      (vector)->items, vector_item_size(vector),                                                   \
      directory_lower_bound(directory, vector, add_saturating(key, 1))))
