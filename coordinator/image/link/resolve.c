// One table for the whole image says where each entry of the original has its copy. An address
// that is not in it keeps leading to the original, which is always right.
#include "coordinator/image/link/linker.h"

void index_entries(struct linker *linker) {
  vector_each (copy, &linker->copies)
    vector_each (entry, &copy->fragment->entries)
      vector_push(linker->arena, &linker->entries,
                  {entry->address, copy->addresses[entry->piece] + entry->offset, copy});
  vector_sort(&linker->entries);
  linker->entry_directory = vector_directory(linker->arena, &linker->entries);
}

const struct moved_entry *find_entry(const struct linker *linker, uint64_t original) {
  const struct moved_entry *entry =
      directory_floor(&linker->entry_directory, &linker->entries, original);
  return entry && entry->original == original ? entry : NULL;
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
