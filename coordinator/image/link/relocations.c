// The new DT_RELA table, and the chunks that packing a part of it brings along. The PLT's table
// stays as it is, and so do the type, symbol and addend of every relocation that is not packed:
// programs that hook a GOT find its slots by them.
#include "common/elf/machine.h"
#include "common/elf/versions.h"
#include "coordinator/image/link/start_up.h"

bool may_tables_pay(const struct image *image, const struct recipe *recipe) {
  if (!image->position_independent || !machine_for(image->header.e_machine))
    return false;
  uint64_t packing = guess_packing_gain(image, recipe);
  return packing + guess_merging_gain(image, recipe) + guess_filter_gain(image, recipe, packing) >=
         LEAST_GAIN_OF_TABLES;
}

bool tables_pay(const struct linker *linker) {
  return linker->linked->tables.gain >= LEAST_GAIN_OF_TABLES &&
         room_among_tables(linker->output) >= 0;
}

static size_t count_leading_relative(const struct image *image, const rela_vector *relocations) {
  uint32_t type = machine_for(image->header.e_machine)->relative_relocation;
  size_t count = 0;
  while (count < relocations->count && relocations->items[count].r_info == type)
    count++;
  return count;
}

// The order of relocations matters where two of them write the same bytes.
static bool write_apart(const rela_vector *relocations) {
  struct arena scratch = {0};
  address_vector slots = {0};
  vector_reserve(&scratch, &slots, relocations->count);
  vector_each (relocation, relocations)
    if (relocation->r_info)
      slots.items[slots.count++] = relocation->r_offset;
  vector_sort(&slots);
  bool apart = true;
  for (size_t i = 1; i < slots.count; i++)
    apart &= slots.items[i] - slots.items[i - 1] >= sizeof(uint64_t);
  arena_release(&scratch);
  return apart;
}

// NULL unless the table is plain. Some linkers count the PLT's relocations in its size, and prelink
// keeps records that would no longer match.
static const struct section *read_table(struct linker *linker, rela_vector *relocations) {
  const struct image *image = linker->job->image;
  const struct section *table = image_tagged_table(image, DT_RELA, SHT_RELA);
  uint64_t size = 0;
  uint64_t relative = 0;
  uint64_t plt = 0;
  image_dynamic_value(image, DT_RELASZ, &size);
  image_dynamic_value(image, DT_RELACOUNT, &relative);
  image_dynamic_value(image, DT_JMPREL, &plt);
  if (!table || size != table->bytes.size || size % sizeof(Elf64_Rela) ||
      plt - table->header.sh_addr < size || image_has_tag(image, DT_GNU_PRELINKED))
    return NULL;
  vector_append(&linker->contents, relocations, table->bytes.data, size / sizeof(Elf64_Rela));
  return relative <= count_leading_relative(image, relocations) && write_apart(relocations) ? table
                                                                                            : NULL;
}

static void replace(struct chunk *chunk, const struct section *table, struct bytes bytes) {
  chunk->replaces = table;
  chunk->bytes = bytes;
  chunk->joins_tables = true;
}

bool plan_relocations(struct linker *linker, struct chunk *chunk) {
  const struct image *image = linker->job->image;
  const struct recipe *recipe = linker->job->recipe;
  struct table_figures *figures = &linker->linked->tables;
  linker->packing = arena_new(linker->arena, struct packing);
  bool merges = guess_merging_gain(image, recipe);
  if (!can_repack_tables(linker->output) || !(merges || guess_packing_gain(image, recipe)))
    return true;
  rela_vector relocations = {0};
  const struct section *table = read_table(linker, &relocations);
  if (!table)
    return true;
  if (merges)
    figures->merged_lookups = merge_relocations(image, &relocations, &linker->contents);
  figures->packed_relocations = pack_relocations(linker, &relocations, linker->packing);
  uint64_t gain =
      figures->merged_lookups * GAIN_OF_LOOKUP + figures->packed_relocations * GAIN_OF_PACKING;
  if (!gain)
    return true;
  figures->gain += gain;
  replace(chunk, table,
          (struct bytes){(uint8_t *)relocations.items, relocations.count * sizeof(Elf64_Rela)});
  output_set_tag(linker->output, DT_RELASZ, chunk->bytes.size);
  if (image_has_tag(image, DT_RELACOUNT))
    output_set_tag(linker->output, DT_RELACOUNT, count_leading_relative(image, &relocations));
  return true;
}

bool plan_packed_relocations(struct linker *linker, struct chunk *chunk) {
  chunk->bytes = linker->packing->words;
  if (!chunk->bytes.size)
    return true;
  output_set_tag(linker->output, DT_RELRSZ, chunk->bytes.size);
  output_set_tag(linker->output, DT_RELRENT, chunk->entry_size);
  return true;
}

bool plan_version_needs(struct linker *linker, struct chunk *chunk) {
  replace(chunk, linker->packing->needs, linker->packing->new_needs);
  return true;
}

bool plan_dynamic_strings(struct linker *linker, struct chunk *chunk) {
  replace(chunk, linker->packing->strings, linker->packing->new_strings);
  if (chunk->bytes.size)
    output_set_tag(linker->output, DT_STRSZ, chunk->bytes.size);
  return true;
}
