// Open addressing: an entry lies in the first free slot from the one that its key hashes to.
#include "common/base/table.h"

#include "common/base/digest.h"

#define FIRST_CAPACITY 1024

struct table_key table_key_of(struct bytes bytes, uint64_t kind) {
  struct digest digest = digest_of(bytes);
  return (struct table_key){digest.low, digest.high ^ kind};
}

static struct table_entry *slot_at(const struct table *table, uint64_t index) {
  return &table->slots[index & (table->capacity - 1)];
}

static struct table_entry *slot_for(const struct table *table, struct table_key key) {
  uint64_t state = key.first ^ (key.second << 32 | key.second >> 32);
  for (uint64_t index = next_random(&state);; index++) {
    struct table_entry *slot = slot_at(table, index);
    if (!slot->value || (slot->key.first == key.first && slot->key.second == key.second))
      return slot;
  }
}

static void enlarge(struct table *table) {
  struct table old = *table;
  *table =
      (struct table){.capacity = max_u64(2 * old.capacity, FIRST_CAPACITY), .count = old.count};
  table->slots = arena_new_array(&table->arena, struct table_entry, table->capacity);
  for (size_t i = 0; i < old.capacity; i++)
    if (old.slots[i].value)
      *slot_for(table, old.slots[i].key) = old.slots[i];
  table_free(&old);
}

uint64_t table_get(const struct table *table, struct table_key key) {
  return table->count ? slot_for(table, key)->value : 0;
}

uint64_t *table_put(struct table *table, struct table_key key) {
  if (4 * table->count >= 3 * table->capacity)
    enlarge(table);
  struct table_entry *slot = slot_for(table, key);
  table->count += !slot->value;
  slot->key = key;
  return &slot->value;
}

void table_remove(struct table *table, struct table_key key) {
  if (!table_get(table, key))
    return;
  struct table_entry *freed = slot_for(table, key);
  freed->value = 0;
  table->count--;
  // A search stops at the gap, so the entries after it are placed again.
  for (size_t next = (size_t)(freed - table->slots) + 1; slot_at(table, next)->value; next++) {
    struct table_entry entry = *slot_at(table, next);
    slot_at(table, next)->value = 0;
    *slot_for(table, entry.key) = entry;
  }
}

void table_free(struct table *table) {
  arena_release(&table->arena);
  *table = (struct table){0};
}

table_entry_vector table_sort(struct table *table) {
  table_entry_vector entries = {.items = table->slots};
  for (size_t i = 0; i < table->capacity; i++)
    if (table->slots[i].value)
      entries.items[entries.count++] = table->slots[i];
  vector_sort_by(&entries, key.second);
  vector_sort(&entries);
  return entries;
}
