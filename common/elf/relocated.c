#include "common/elf/relocated.h"

#include "common/elf/symbols.h"

bool may_be_relocated(const struct image *image, uint64_t address) {
  vector_each (entry, &image->dynamic)
    if (entry->d_tag == DT_TEXTREL || (entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_TEXTREL))
      return true;
  const Elf64_Phdr *segment = image_load_at(image, address);
  return segment && segment->p_flags & PF_W;
}

// A copy relocation fills the whole of its symbol. Any other is taken for a word.
static uint64_t end_of_slot(const struct relocation *relocation, const symbol_vector *symbols) {
  uint64_t size = sizeof(uint64_t);
  if (relocation->symbol < symbols->count &&
      symbols->items[relocation->symbol].address == relocation->slot)
    size = max_u64(size, symbols->items[relocation->symbol].size);
  return add_saturating(relocation->slot, size);
}

static void read_ranges(struct relocated *relocated, const struct image *image,
                        struct arena *arena) {
  struct arena scratch = {0};
  struct error ignored;
  relocation_vector relocations = {0};
  symbol_vector symbols = {0};
  if (!image_relocations(image, &scratch, &relocations, &ignored) ||
      !image_symbols(image, SHT_DYNSYM, &scratch, &symbols, &ignored)) {
    relocations.count = 0;
    vector_push(arena, &relocated->ranges, {0, UINT64_MAX});
  }
  vector_each (relocation, &relocations) {
    uint64_t end = end_of_slot(relocation, &symbols);
    if (!relocated->ranges.count || relocation->slot > vector_last(&relocated->ranges)->end)
      vector_push(arena, &relocated->ranges, {relocation->slot, end});
    else if (end > vector_last(&relocated->ranges)->end)
      vector_last(&relocated->ranges)->end = end;
  }
  relocated->is_read = true;
  arena_release(&scratch);
}

bool is_relocated(struct relocated *relocated, const struct image *image, uint64_t address,
                  uint64_t size, struct arena *arena) {
  if (!size || !may_be_relocated(image, address))
    return false;
  if (!relocated->is_read)
    read_ranges(relocated, image, arena);
  size_t after = vector_lower_bound(&relocated->ranges, add_saturating(address, size));
  return after && relocated->ranges.items[after - 1].end > address;
}
