#include <inttypes.h>

#include "common/model/twins.h"
#include "common/unwind/sframe.h"
#include "coordinator/image/verify/comparison.h"

// The row that holds at `offset`. `*next` remembers where the search for a lower offset ended.
static const struct sframe_row *row_at(const struct sframe_function *function, uint32_t offset,
                                       size_t *next) {
  while (*next < function->rows.count && function->rows.items[*next].offset <= offset)
    ++*next;
  return *next ? &function->rows.items[*next - 1] : NULL;
}

// Whether `other` agrees wherever a row of `function` starts, but for offsets in (0, patched).
static bool agrees_with(const struct sframe_function *function, const struct sframe_function *other,
                        uint32_t patched) {
  size_t next = 0, other_next = 0;
  vector_each (row, &function->rows) {
    uint32_t offset = row->offset ? (uint32_t)max_u64(row->offset, patched) : 0;
    const struct sframe_row *match = row_at(other, offset, &other_next);
    if (offset < function->size &&
        (!match || !sframe_rows_equal(row_at(function, offset, &next), match)))
      return false;
  }
  return true;
}

static bool is_kept(const struct address_map *map, const struct sframe_function *old,
                    const struct sframe_function *new) {
  const struct mapped_patch *patch = vector_find(&map->patches, old->address);
  uint32_t patched = patch ? patch->size : 0;
  return old->size == new->size && old->info == new->info && old->second_info == new->second_info &&
         old->repetition == new->repetition &&agrees_with(old, new, patched) &&
         agrees_with(new, old, patched);
}

static bool is_whole_piece(const struct map_index *index, const struct sframe_function *function) {
  const struct mapped_function *copy;
  struct run run;
  if (!function->rows.count || function->rows.items[0].offset ||
      !map_index_peek(index, function->address, &copy, &run))
    return false;
  for (size_t i = 0; i < CODE_PIECES; i++)
    if (copy->pieces[i].address == function->address && copy->pieces[i].size == function->size)
      return true;
  return false;
}

static bool compare_tables(const struct comparison *files, const struct sframe *old,
                           const struct sframe *new) {
  if (old->version != new->version || !bytes_equal(old->conventions, new->conventions))
    return fail(files->error, "the header of .sframe changed");
  const struct map_index *index = map_index_build(files->map, files->arena);
  size_t kept = 0;
  vector_each (function, &new->functions) {
    bool is_old =
        kept < old->functions.count && old->functions.items[kept].address == function->address;
    if (is_old ? !is_kept(files->map, &old->functions.items[kept++], function)
               : !is_whole_piece(index, function))
      return fail(files->error, ".sframe is wrong for the code at %#" PRIx64, function->address);
  }
  return kept == old->functions.count || fail(files->error, ".sframe has lost a function");
}

bool compare_sframes(const struct comparison *files) {
  const struct section *before = image_section_named(files->input, SFRAME_SECTION);
  const struct section *after = image_section_named(files->output, SFRAME_SECTION);
  if (!before || !(before->header.sh_flags & SHF_ALLOC) ||
      after == twin_section(files->input, files->output, before))
    return true;
  if (!after || !after->bytes.size ||
      image_bytes_at(files->output, after->header.sh_addr).data != after->bytes.data)
    return fail(files->error, ".sframe is not loaded");
  const Elf64_Phdr *segment = image_segment_of_type(files->output, SFRAME_SEGMENT_TYPE);
  if (segment &&
      (segment->p_vaddr != after->header.sh_addr || segment->p_memsz != after->bytes.size))
    return fail(files->error, "PT_GNU_SFRAME does not name .sframe");
  struct sframe old, new;
  return sframe_parse(before->bytes, before->header.sh_addr, files->arena, &old, files->error) &&
         sframe_parse(after->bytes, after->header.sh_addr, files->arena, &new, files->error) &&
         compare_tables(files, &old, &new);
}
