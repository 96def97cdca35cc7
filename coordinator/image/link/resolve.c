// One table for the whole image says where each entry of the original has its copy. An address
// that is not in it keeps leading to the original, which is always right.
#include "coordinator/image/link/linker.h"

static struct moved_entry *slot_for(const struct linker *linker, uint64_t original) {
  size_t index = (original * 0x9e3779b97f4a7c15) >> 32;
  struct moved_entry *entry = NULL;
  do
    entry = &linker->entries[index++ & linker->entry_mask];
  while (entry->original && entry->original != original);
  return entry;
}

void index_entries(struct linker *linker) {
  size_t count = 0;
  vector_each (copy, &linker->copies)
    count += copy->fragment->entries.count;
  size_t capacity = 2;
  while (capacity < 2 * count)
    capacity *= 2;
  linker->entry_mask = capacity - 1;
  linker->entries = arena_new_array(linker->arena, struct moved_entry, capacity);
  vector_each (copy, &linker->copies)
    vector_each (entry, &copy->fragment->entries)
      *slot_for(linker, entry->address) =
          (struct moved_entry){entry->address, copy->addresses[entry->piece] + entry->offset};
}

const struct moved_entry *find_entry(const struct linker *linker, uint64_t original) {
  const struct moved_entry *entry = slot_for(linker, original);
  return entry->original ? entry : NULL;
}

static uint64_t resolve(const struct linker *linker, const struct copy *copy,
                        const struct fixup *fixup) {
  if (fixup->base < PIECE_COUNT)
    return copy->addresses[fixup->base] + fixup->target;
  const struct moved_entry *entry =
      fixup->base == BASE_ORIGINAL ? NULL : find_entry(linker, fixup->target);
  return entry ? entry->address : fixup->target;
}

static bool store_signed_32(uint8_t *field, uint64_t value) {
  store_le(field, value, sizeof(uint32_t));
  return fits_signed((int64_t)value, 32);
}

bool apply_fixup(const struct linker *linker, const struct copy *copy, const struct fixup *fixup,
                 uint8_t *piece) {
  uint64_t value = resolve(linker, copy, fixup) + (uint64_t)fixup->addend;
  uint64_t address = copy->addresses[fixup->piece] + fixup->offset;
  uint8_t *field = piece + fixup->offset;
  switch (fixup->kind) {
  case FIXUP_RELATIVE_32:
    return store_signed_32(field, value - address);
  case FIXUP_SIGNED_32:
    return store_signed_32(field, value);
  case FIXUP_ABSOLUTE_64:
    store_le(field, value, sizeof value);
    return true;
  default:
    return linker->target->apply_fixup && linker->target->apply_fixup(fixup, field, address, value);
  }
}
