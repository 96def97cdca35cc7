// The output's .eh_frame and .eh_frame_hdr. Both are left out if no copy has an unwind record.
#include "common/unwind/entry_rows.h"
#include "coordinator/image/link/linker.h"

static fde_vector list_new_fdes(const struct linker *linker, const struct frames *frames,
                                struct arena *arena) {
  fde_vector added = {0};
  vector_each (copy, &linker->copies) {
    const struct fragment *fragment = copy->fragment;
    const struct fde *original = frames_find(frames, copy->original);
    for (unsigned piece = 0; original && fragment->has_unwind && piece < CODE_PIECES; piece++) {
      const struct piece_unwind *unwind = &fragment->unwind[piece];
      uint64_t lsda = unwind->exception_table == NO_INDEX
                          ? 0
                          : copy->addresses[PIECE_EXCEPTIONS] + unwind->exception_table;
      if (fragment->pieces[piece].size)
        vector_push(arena, &added,
                    {copy->addresses[piece], fragment->pieces[piece].size, lsda,
                     .cie = original->cie, .program = unwind->program});
    }
  }
  return added;
}

static void mend_entry_rows(const struct linker *linker, const struct frames *frames,
                            uint8_t *records) {
  vector_each (copy, &linker->copies) {
    const struct fde *fde = copy->patched_bytes > linker->target->longest_neutral_patch
                                ? frames_find(frames, copy->original)
                                : NULL;
    if (!fde || fde->address != copy->original)
      continue;
    uint64_t record = linker->fde_locations.items[fde - frames->fdes.items].record;
    prolong_first_row(frames, fde, copy->patched_bytes,
                      records + (record - linker->eh_frame) +
                          eh_frame_program_offset(&frames->cies.items[fde->cie]));
  }
}

static bool make_records(struct linker *linker, const struct frames *frames, struct chunk *chunk,
                         struct arena *scratch) {
  fde_vector added = list_new_fdes(linker, frames, scratch);
  if (!added.count)
    return true;
  // In order, they spare every reader a sort.
  vector_sort(&added);
  struct buffer records = {.arena = &linker->contents};
  linker->eh_frame = output_next_address(linker->output, chunk);
  if (!eh_frame_write(frames, &added, linker->eh_frame, &records, &linker->fde_locations,
                      linker->error))
    return refuse(linker);
  mend_entry_rows(linker, frames, records.data);
  chunk->bytes = buffer_bytes(&records);
  return true;
}

bool plan_eh_frame(struct linker *linker, struct chunk *chunk) {
  struct arena scratch = {0};
  struct frames frames;
  bool planned = frames_read(linker->job->image, &scratch, &frames, linker->error) &&
                 make_records(linker, &frames, chunk, &scratch);
  arena_release(&scratch);
  return planned;
}

bool plan_eh_frame_hdr(struct linker *linker, struct chunk *chunk) {
  if (!linker->fde_locations.count)
    return true;
  struct buffer out = {.arena = &linker->contents};
  if (!eh_frame_hdr_write(&linker->fde_locations, linker->eh_frame,
                          output_next_address(linker->output, chunk), &out, linker->error))
    return refuse(linker);
  chunk->bytes = buffer_bytes(&out);
  return true;
}
