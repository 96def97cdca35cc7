// The dynamic section stays where it is, so its entries are patched, and new ones take spare
// places.
#include <assert.h>

#include "coordinator/image/output/layout.h"

static size_t index_of_tag(const struct output *output, int64_t tag) {
  for (size_t i = 0; i < output->dynamic.count; i++)
    if (output->dynamic.items[i].d_tag == tag)
      return i;
  return NO_INDEX;
}

size_t count_spare_tags(const struct image *image) {
  const Elf64_Phdr *segment = image_segment_of_type(image, PT_DYNAMIC);
  size_t count = segment ? segment->p_filesz / sizeof(Elf64_Dyn) : 0;
  return count - min_u64(count, image->dynamic.count + 1);
}

// The entry that has the tag or can get it. GNU ld, gold and mold leave spare ones. Failing that,
// DT_RELACOUNT is only a hint, and no loader reads DT_SYMENT.
static size_t find_entry_for(const struct output *output, int64_t tag) {
  const Elf64_Phdr *segment = image_segment_of_type(output->image, PT_DYNAMIC);
  size_t index = index_of_tag(output, tag);
  if (index != NO_INDEX || !segment)
    return index;
  if (segment->p_filesz / sizeof(Elf64_Dyn) >= output->dynamic.count + 2)
    return output->dynamic.count;
  index = index_of_tag(output, DT_RELACOUNT);
  return index != NO_INDEX ? index : index_of_tag(output, DT_SYMENT);
}

bool can_set_tag(const struct output *output, int64_t tag) {
  return find_entry_for(output, tag) != NO_INDEX;
}

static void patch_entry(struct output *output, size_t index, Elf64_Dyn entry) {
  uint64_t table = image_segment_of_type(output->image, PT_DYNAMIC)->p_offset;
  patches_add(&output->patches, table + index * sizeof entry,
              (struct bytes){(uint8_t *)&entry, sizeof entry});
}

static void set_entry(struct output *output, size_t index, int64_t tag, uint64_t value) {
  assert(index != NO_INDEX);
  Elf64_Dyn entry = {.d_tag = tag, .d_un.d_val = value};
  patch_entry(output, index, entry);
  if (index < output->dynamic.count) {
    output->dynamic.items[index] = entry;
    return;
  }
  vector_push(output->arena, &output->dynamic, entry);
  patch_entry(output, index + 1, (Elf64_Dyn){.d_tag = DT_NULL});
}

static bool names_movable_table(int64_t tag) {
  static const int64_t tags[] = {DT_HASH,   DT_GNU_HASH, DT_SYMTAB, DT_STRTAB, DT_VERSYM,
                                 DT_VERDEF, DT_VERNEED,  DT_RELA,   DT_JMPREL, DT_RELR};
  for (size_t i = 0; i < COUNT_OF(tags); i++)
    if (tags[i] == tag)
      return true;
  return false;
}

void output_set_tag(struct output *output, int64_t tag, uint64_t value) {
  set_entry(output, find_entry_for(output, tag), tag, value);
}

// The input's tags go first, since a new address may be the old one of another table.
void aim_tags(struct output *output) {
  for (size_t i = 0; i < output->dynamic.count; i++) {
    Elf64_Dyn entry = output->dynamic.items[i];
    const struct chunk *table = chunk_replacing(output, entry.d_un.d_ptr);
    if (table && names_movable_table(entry.d_tag))
      set_entry(output, i, entry.d_tag, table->address + (entry.d_un.d_ptr - old_address(table)));
  }
  vector_each (chunk, &output->chunks)
    if (chunk->tag)
      output_set_tag(output, chunk->tag, chunk->address);
}
