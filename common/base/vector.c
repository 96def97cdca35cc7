#include "common/base/vector.h"

#include <stdbool.h>
#include <string.h>

enum {
  FIRST_CAPACITY = 8,
  DIGIT_BITS = 8,
  DIGIT_VALUES = 1 << DIGIT_BITS,
  INSERTED_ITEMS = 48,    // A radix sort has a cost for each digit that only more repay.
  LARGEST_HELD_ITEM = 64, // In bytes.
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

// With a constant size, an item is moved in a few instructions instead of by a call.
#define SPECIALIZED __attribute__((always_inline)) static inline

SPECIALIZED void insertion_sort(char *items, size_t count, size_t size, size_t key_offset) {
  char held[LARGEST_HELD_ITEM];
  for (size_t next = 1; next < count; next++) {
    uint64_t key = key_of(items + key_offset, next, size);
    if (key_of(items + key_offset, next - 1, size) <= key)
      continue;
    memcpy(held, items + next * size, size);
    size_t place = next;
    for (; place > 0 && key_of(items + key_offset, place - 1, size) > key; place--)
      memcpy(items + place * size, items + (place - 1) * size, size);
    memcpy(items + place * size, held, size);
  }
}

SPECIALIZED void distribute(char *to, const char *from, size_t count, size_t size,
                            size_t key_offset, unsigned shift) {
  size_t starts[DIGIT_VALUES + 1] = {0};
  for (size_t i = 0; i < count; i++)
    starts[(key_of(from + key_offset, i, size) >> shift) % DIGIT_VALUES + 1]++;
  for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
    starts[digit] += starts[digit - 1];
  for (size_t i = 0; i < count; i++)
    memcpy(to + starts[(key_of(from + key_offset, i, size) >> shift) % DIGIT_VALUES]++ * size,
           from + i * size, size);
}

SPECIALIZED void sort_items(char *items, size_t count, size_t size, size_t key_offset,
                            uint64_t varying_bits) {
  if (count <= INSERTED_ITEMS) {
    insertion_sort(items, count, size, key_offset);
    return;
  }
  struct arena scratch = {0};
  char *from = items;
  char *to = arena_grow(&scratch, NULL, 0, count * size);
  while (varying_bits) {
    unsigned shift = (unsigned)__builtin_ctzll(varying_bits);
    distribute(to, from, count, size, key_offset, shift);
    varying_bits &= ~((uint64_t)(DIGIT_VALUES - 1) << shift);
    char *filled = to;
    to = from;
    from = filled;
  }
  if (from != items)
    memcpy(items, from, count * size);
  arena_release(&scratch);
}

struct sort_key {
  uint64_t key;
  size_t index;
};

// Sorts the keys alone, and then moves each item once, along the cycles of the permutation.
static void sort_large_items(char *items, size_t count, size_t size, size_t key_offset,
                             uint64_t varying_bits) {
  struct arena scratch = {0};
  struct sort_key *keys = arena_grow(&scratch, NULL, 0, count * sizeof *keys);
  char *held = arena_grow(&scratch, NULL, 0, size);
  for (size_t i = 0; i < count; i++)
    keys[i] = (struct sort_key){key_of(items + key_offset, i, size), i};
  sort_items((char *)keys, count, sizeof *keys, 0, varying_bits);
  for (size_t first = 0; first < count; first++) {
    if (keys[first].index == first)
      continue;
    memcpy(held, items + first * size, size);
    for (size_t place = first, from = keys[first].index; keys[place].index != place;
         place = from, from = keys[from].index) {
      memcpy(items + place * size, from == first ? held : items + from * size, size);
      keys[place].index = place;
    }
  }
  arena_release(&scratch);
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
  const size_t word = sizeof(uint64_t);
  if (sorted)
    return;
  if (size == word)
    sort_items(items, count, word, key_offset, varying_bits);
  else if (size == 2 * word)
    sort_items(items, count, 2 * word, key_offset, varying_bits);
  else if (size == 3 * word)
    sort_items(items, count, 3 * word, key_offset, varying_bits);
  else if (size <= LARGEST_HELD_ITEM && count <= INSERTED_ITEMS)
    insertion_sort(items, count, size, key_offset);
  else
    sort_large_items(items, count, size, key_offset, varying_bits);
}
