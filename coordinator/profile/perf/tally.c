#include "coordinator/profile/perf/tally.h"

#include "common/base/numbers.h"

#define FIRST_CAPACITY 1024

static struct count *find_slot(const struct tally *tally, uint64_t from, uint64_t to) {
  uint64_t state = from ^ (to << 32 | to >> 32);
  for (uint64_t at = next_random(&state);; at++) {
    struct count *slot = &tally->slots[at & (tally->capacity - 1)];
    if (!slot->count || (slot->from == from && slot->to == to))
      return slot;
  }
}

static void enlarge(struct tally *tally) {
  struct tally old = *tally;
  *tally = (struct tally){.capacity = max_u64(2 * old.capacity, FIRST_CAPACITY), .used = old.used};
  tally->slots = arena_new_array(&tally->arena, struct count, tally->capacity);
  for (size_t i = 0; i < old.capacity; i++)
    if (old.slots[i].count)
      *find_slot(tally, old.slots[i].from, old.slots[i].to) = old.slots[i];
  arena_release(&old.arena);
}

void tally_add(struct tally *tally, uint64_t from, uint64_t to) {
  if (4 * tally->used >= 3 * tally->capacity)
    enlarge(tally);
  struct count *slot = find_slot(tally, from, to);
  tally->used += !slot->count;
  *slot = (struct count){from, to, slot->count + 1};
}

void tally_finish(struct tally *tally, struct arena *arena, count_vector *counts) {
  if (counts) {
    vector_reserve(arena, counts, tally->used);
    for (size_t i = 0; i < tally->capacity; i++)
      if (tally->slots[i].count)
        vector_push(arena, counts, tally->slots[i]);
  }
  arena_release(&tally->arena);
  *tally = (struct tally){0};
}
