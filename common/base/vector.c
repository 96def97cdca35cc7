#include "common/base/vector.h"

#include <stdbool.h>
#include <string.h>

enum {
  FIRST_CAPACITY = 8,
  DIGIT_BITS = 8,
  DIGIT_VALUES = 1 << DIGIT_BITS,
  INSERTION_SORT_ITEMS = 48,
  INSERTION_SORT_ITEM_SIZE = 64,
};

void *vector_enlarge(struct arena *arena, void *items, size_t count, size_t *capacity,
                     size_t wanted, size_t size) {
  size_t old_capacity = *capacity;
  *capacity = max_u64(wanted, max_u64(FIRST_CAPACITY, 2 * old_capacity));
  size_t bytes = 0;
  if (__builtin_mul_overflow(*capacity, size, &bytes))
    bytes = SIZE_MAX;
  void *larger = arena_grow(arena, items, old_capacity * size, bytes);
  if (!old_capacity && count)
    memcpy(larger, items, count * size);
  return larger;
}

static uint64_t key_of(const char *keys, size_t index, size_t size) {
  return load_le(keys + index * size, sizeof(uint64_t));
}

static void insertion_sort(char *items, size_t count, size_t size, size_t key_offset) {
  char held[INSERTION_SORT_ITEM_SIZE];
  for (size_t next = 1; next < count; next++) {
    uint64_t key = key_of(items + key_offset, next, size);
    size_t place = next;
    while (place > 0 && key_of(items + key_offset, place - 1, size) > key)
      place--;
    if (place == next)
      continue;
    memcpy(held, items + next * size, size);
    memmove(items + (place + 1) * size, items + place * size, (next - place) * size);
    memcpy(items + place * size, held, size);
  }
}

__attribute__((always_inline)) static inline void
distribute_items(char *to, const char *from, size_t count, size_t size, size_t digit_offset) {
  const uint8_t *digits = (const uint8_t *)from + digit_offset;
  size_t starts[DIGIT_VALUES + 1] = {0};
  for (size_t i = 0; i < count; i++)
    starts[digits[i * size] + 1]++;
  for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
    starts[digit] += starts[digit - 1];
  for (size_t i = 0; i < count; i++)
    memcpy(to + starts[digits[i * size]]++ * size, from + i * size, size);
}

// With a constant size, an item is moved in a few instructions instead of by a call.
static void distribute(char *to, const char *from, size_t count, size_t size, size_t digit_offset) {
  const size_t word = sizeof(uint64_t);
  if (size == word)
    distribute_items(to, from, count, word, digit_offset);
  else if (size == 2 * word)
    distribute_items(to, from, count, 2 * word, digit_offset);
  else if (size == 3 * word)
    distribute_items(to, from, count, 3 * word, digit_offset);
  else
    distribute_items(to, from, count, size, digit_offset);
}

void sort_by_key(void *items, size_t count, size_t size, size_t key_offset) {
  bool sorted = true;
  uint64_t varying_bits = 0;
  for (size_t i = 1; i < count; i++) {
    uint64_t before = key_of((char *)items + key_offset, i - 1, size);
    uint64_t key = key_of((char *)items + key_offset, i, size);
    sorted &= before <= key;
    varying_bits |= before ^ key;
  }
  if (sorted)
    return;
  if (count <= INSERTION_SORT_ITEMS && size <= INSERTION_SORT_ITEM_SIZE) {
    insertion_sort(items, count, size, key_offset);
    return;
  }
  struct arena scratch = {0};
  char *from = items;
  char *to = arena_grow(&scratch, NULL, 0, count * size);
  for (size_t digit = 0; digit < sizeof(uint64_t); digit++) {
    if (!(varying_bits >> (digit * DIGIT_BITS) & (DIGIT_VALUES - 1)))
      continue;
    distribute(to, from, count, size, key_offset + digit);
    char *filled = to;
    to = from;
    from = filled;
  }
  if (from != items)
    memcpy(items, from, count * size);
  arena_release(&scratch);
}
