// Growable arrays in an arena, and sorting and searching by a leading 64-bit key.
// A zeroed vector is empty. One with items but no capacity borrows them, and copies on growth.
// A vector always grows in the same arena. The macros evaluate `vector` more than once.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/base/arena.h"
#include "common/base/numbers.h"

#define VECTOR(type)                                                                               \
  struct {                                                                                         \
    type *items;                                                                                   \
    size_t count;                                                                                  \
    size_t capacity;                                                                               \
  }

typedef VECTOR(uint32_t) index_vector;
typedef VECTOR(uint64_t) address_vector;
typedef VECTOR(const char *) text_vector;

void *vector_enlarge(struct arena *arena, void *items, size_t count, size_t *capacity,
                     size_t wanted, size_t size);

#define vector_item_size(vector) sizeof(__typeof__(*(vector)->items))

// Makes room for `extra` more items.
#define vector_reserve(arena, vector, extra)                                                       \
  ((vector)->count + (extra) > (vector)->capacity                                                  \
       ? (void)((vector)->items =                                                                  \
                    vector_enlarge((arena), (vector)->items, (vector)->count, &(vector)->capacity, \
                                   (vector)->count + (extra), vector_item_size(vector)))           \
       : (void)0)

#define vector_push(arena, vector, ...)                                                            \
  do {                                                                                             \
    __typeof__(*(vector)->items) pushed_item = __VA_ARGS__;                                        \
    vector_reserve(arena, vector, 1);                                                              \
    (vector)->items[(vector)->count++] = pushed_item;                                              \
  } while (0)

#define vector_append(arena, vector, source, amount)                                               \
  do {                                                                                             \
    size_t appended_count = (amount);                                                              \
    if (appended_count) {                                                                          \
      vector_reserve(arena, vector, appended_count);                                               \
      __builtin_memcpy((vector)->items + (vector)->count, (source),                                \
                       vector_item_size(vector) * appended_count);                                 \
      (vector)->count += appended_count;                                                           \
    }                                                                                              \
  } while (0)

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

// Declares `item` as a pointer to each element in turn. The vector must not grow meanwhile.
#define vector_each(item, vector)                                                                  \
  for (__typeof__(*(vector)->items) *(item) = (vector)->items;                                     \
       (item) && (item) < (vector)->items + (vector)->count; (item)++)

// Stable sort by the uint64_t at `key_offset` in each item, in linear time. Sort by the minor
// key first to order by two.
void sort_by_key(void *items, size_t count, size_t size, size_t key_offset);

// The index of the first item whose leading uint64_t is at least `key`, or `count`.
static inline size_t lower_bound(const void *items, size_t count, size_t size, uint64_t key) {
  if (!count)
    return 0;
  // The loop's length does not depend on the key, so the processor has nothing to mispredict.
  size_t first = 0;
  for (size_t half = count / 2; half; half = count / 2) {
    first += load_le((const char *)items + (first + half - 1) * size, sizeof key) < key ? half : 0;
    count -= half;
  }
  return first + (load_le((const char *)items + first * size, sizeof key) < key);
}

// The same for an answer that is probably small: it costs the logarithm of that, not of `count`.
static inline size_t near_lower_bound(const void *items, size_t count, size_t size, uint64_t key) {
  size_t end = 1;
  while (end < count && load_le((const char *)items + (end - 1) * size, sizeof key) < key)
    end *= 4;
  return lower_bound(items, min_u64(end, count), size, key);
}

static inline void *item_with_key(const void *items, size_t count, size_t size, uint64_t key) {
  size_t index = lower_bound(items, count, size, key);
  char *item = index < count ? (char *)items + index * size : NULL;
  return item && load_le(item, sizeof key) == key ? item : NULL;
}

static inline void *item_before(const void *items, size_t size, size_t index) {
  return index ? (char *)items + (index - 1) * size : NULL;
}

#define vector_sort(vector)                                                                        \
  sort_by_key((vector)->items, (vector)->count, vector_item_size(vector), 0)
#define vector_sort_by(vector, member)                                                             \
  sort_by_key((vector)->items, (vector)->count, vector_item_size(vector),                          \
              offsetof(__typeof__(*(vector)->items), member))
#define vector_lower_bound(vector, key)                                                            \
  lower_bound((vector)->items, (vector)->count, vector_item_size(vector), (key))

// The first item of a sorted vector whose leading key is `key`, or NULL.
#define vector_find(vector, key)                                                                   \
  ((__typeof__((vector)->items))item_with_key((vector)->items, (vector)->count,                    \
                                              vector_item_size(vector), (key)))
// The last whose key is at most `key`, or NULL. A key of UINT64_MAX is never found.
#define vector_floor(vector, key)                                                                  \
  ((__typeof__((vector)->items))item_before((vector)->items, vector_item_size(vector),             \
                                            vector_lower_bound(vector, add_saturating(key, 1))))

// Lets `slice` borrow the items of a sorted vector whose leading key is in [start, end).
#define vector_slice(slice, vector, start, end)                                                    \
  do {                                                                                             \
    size_t slice_first = vector_lower_bound(vector, start);                                        \
    (slice)->count =                                                                               \
        slice_first < (vector)->count                                                              \
            ? near_lower_bound((vector)->items + slice_first, (vector)->count - slice_first,       \
                               vector_item_size(vector), (end))                                    \
            : 0;                                                                                   \
    (slice)->items = (slice)->count ? (vector)->items + slice_first : NULL;                        \
    (slice)->capacity = 0;                                                                         \
  } while (0)
