#include <inttypes.h>

#include "common/unwind/pointers.h"
#include "common/unwind/states.h"
#include "coordinator/image/verify/comparison.h"

// The bytes that an entry's patch takes at the start of an FDE. They leave the frame as it is.
static uint64_t patched_bytes(const struct address_map *map, const struct fde *fde) {
  const struct mapped_patch *patch = vector_find(&map->patches, fde->address);
  return patch && patch->kind == PATCH_ENTRY ? patch->size : 0;
}

struct row_comparison {
  const struct fde *old;
  uint64_t patched;
  struct unwind_table before;
  struct unwind_table after;
};

static bool agree_at(const struct row_comparison *rows, uint64_t address) {
  uint64_t offset = address - rows->old->address;
  return offset >= rows->old->size ||
         unwind_states_equal(
             unwind_state_at(&rows->before, offset < rows->patched ? rows->old->address : address),
             unwind_state_at(&rows->after, address));
}

static bool rows_agree(const struct row_comparison *rows) {
  bool agree = agree_at(rows, rows->old->address + rows->patched);
  vector_each (row, &rows->before.rows)
    agree &= agree_at(rows, row->location);
  vector_each (row, &rows->after.rows)
    agree &= agree_at(rows, row->location);
  return agree;
}

static bool same_rows(const struct frames *old_frames, const struct fde *old,
                      const struct frames *frames, const struct fde *fde, uint64_t patched) {
  struct arena arena = {0};
  struct error ignored;
  struct row_comparison rows = {.old = old};
  bool same = unwind_table_read(old_frames, old, &arena, &rows.before, &ignored) &&
              unwind_table_read(frames, fde, &arena, &rows.after, &ignored);
  if (same && !rows_agree(&rows)) {
    rows.patched = patched;
    same = rows_agree(&rows);
  }
  arena_release(&arena);
  return same;
}

static bool same_record(const struct address_map *map, const struct frames *old_frames,
                        const struct fde *old, const struct frames *frames, const struct fde *fde) {
  return old->address == fde->address && old->size == fde->size && old->lsda == fde->lsda &&
         cies_equal(&old_frames->cies.items[old->cie], &frames->cies.items[fde->cie]) &&
         (programs_equal(old->program, fde->program) ||
          same_rows(old_frames, old, frames, fde, patched_bytes(map, old)));
}

static bool check_search_table(const struct comparison *files, const struct frames *frames) {
  const Elf64_Phdr *segment = image_segment_of_type(files->output, PT_GNU_EH_FRAME);
  if (!segment)
    return fail(files->error, "PT_GNU_EH_FRAME is missing");
  uint64_t address = segment->p_vaddr;
  struct cursor table = cursor_over(image_bytes_at(files->output, address), ".eh_frame_hdr");
  bool right = cursor_u8(&table) == 1;
  uint8_t section_encoding = cursor_u8(&table);
  uint8_t count_encoding = cursor_u8(&table);
  right &= cursor_u8(&table) == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
  right &= pointer_read(&table, section_encoding, address) == frames->address;
  right &= pointer_read(&table, count_encoding, address) == frames->fdes.count;
  vector_each (fde, &frames->fdes) {
    right &= address + pointer_read(&table, DW_EH_PE_sdata4, 0) == fde->address;
    right &= address + pointer_read(&table, DW_EH_PE_sdata4, 0) == frames->address + fde->offset;
  }
  if (!right || image_bytes_at(files->output, frames->address).data != frames->bytes.data)
    return fail(files->error, ".eh_frame_hdr does not lead to the records of .eh_frame");
  return cursor_check(&table, files->error);
}

bool compare_unwind_records(const struct comparison *files, const struct frames *before) {
  struct frames after;
  if (!frames_read(files->output, files->arena, &after, files->error))
    return false;
  // New code lies above the old, so its records sort last.
  for (size_t i = 0; i < before->fdes.count; i++)
    if (i >= after.fdes.count ||
        !same_record(files->map, before, &before->fdes.items[i], &after, &after.fdes.items[i]))
      return fail(files->error, "the unwind record of the old code at %#" PRIx64 " changed",
                  before->fdes.items[i].address);
  return !after.fdes.count || check_search_table(files, &after);
}
