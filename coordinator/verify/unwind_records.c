#include <inttypes.h>

#include "common/unwind/pointers.h"
#include "common/unwind/states.h"
#include "coordinator/verify/comparison.h"

static bool same_rows(const struct frames *old_frames, const struct fde *old,
                      const struct frames *frames, const struct fde *fde) {
  struct arena arena = {0};
  struct error ignored;
  struct unwind_table before;
  struct unwind_table after;
  bool same = unwind_table_read(old_frames, old, &arena, &before, &ignored) &&
              unwind_table_read(frames, fde, &arena, &after, &ignored) &&
              before.rows.count == after.rows.count;
  for (size_t i = 0; same && i < before.rows.count; i++)
    same = before.rows.items[i].location == after.rows.items[i].location &&
           unwind_states_equal(before.rows.items[i].state, after.rows.items[i].state);
  arena_release(&arena);
  return same;
}

static bool same_record(const struct frames *old_frames, const struct fde *old,
                        const struct frames *frames, const struct fde *fde) {
  return old->address == fde->address && old->size == fde->size && old->lsda == fde->lsda &&
         cies_equal(&old_frames->cies.items[old->cie], &frames->cies.items[fde->cie]) &&
         (programs_equal(old->program, fde->program) || same_rows(old_frames, old, frames, fde));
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
  right &= cursor_u8(&table) == (POINTER_FROM_DATA | POINTER_S32);
  right &= pointer_read(&table, section_encoding, address) == frames->address;
  right &= pointer_read(&table, count_encoding, address) == frames->fdes.count;
  vector_each (fde, &frames->fdes) {
    right &= address + pointer_read(&table, POINTER_S32, 0) == fde->address;
    right &= address + pointer_read(&table, POINTER_S32, 0) == frames->address + fde->offset;
  }
  if (!right || image_bytes_at(files->output, frames->address).data != frames->bytes.data)
    return fail(files->error, ".eh_frame_hdr does not lead to the records of .eh_frame");
  return cursor_check(&table, files->error);
}

bool compare_unwind_records(const struct comparison *files) {
  struct frames before;
  struct frames after;
  if (!frames_read(files->input, files->arena, &before, files->error) ||
      !frames_read(files->output, files->arena, &after, files->error))
    return false;
  // New code lies above the old, so its records sort last.
  for (size_t i = 0; i < before.fdes.count; i++)
    if (i >= after.fdes.count ||
        !same_record(&before, &before.fdes.items[i], &after, &after.fdes.items[i]))
      return fail(files->error, "the unwind record of the old code at %#" PRIx64 " changed",
                  before.fdes.items[i].address);
  return !after.fdes.count || check_search_table(files, &after);
}
