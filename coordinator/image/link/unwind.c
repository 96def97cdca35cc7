// The output's .eh_frame and .eh_frame_hdr. Both are left out if no copy has an unwind record.
#include "common/unwind/entry_rows.h"
#include "coordinator/image/link/eh_frame.h"
#include "coordinator/image/link/linker.h"

struct unwind_tables {
  const struct linker *linker;
  struct frames frames; // The input's.
  fde_vector added;
  uint64_t address; // For which `records` and `locations` were last made.
  struct buffer records;
  fde_location_vector locations;
};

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

static void mend_entry_rows(const struct unwind_tables *tables, uint64_t address,
                            uint8_t *records) {
  const struct linker *linker = tables->linker;
  const struct frames *frames = &tables->frames;
  vector_each (copy, &linker->copies) {
    const struct fde *fde = copy->patched_bytes > linker->target->longest_neutral_patch
                                ? frames_find(frames, copy->original)
                                : NULL;
    if (!fde || fde->address != copy->original)
      continue;
    uint64_t record = tables->locations.items[fde - frames->fdes.items].record;
    prolong_first_row(frames, fde, copy->patched_bytes,
                      records + (record - address) +
                          eh_frame_program_offset(&frames->cies.items[fde->cie]));
  }
}

static bool make_records(struct unwind_tables *tables, uint64_t address, struct error *error) {
  tables->address = address;
  tables->records.size = tables->locations.count = 0;
  if (!eh_frame_write(&tables->frames, &tables->added, address, &tables->records,
                      &tables->locations, error))
    return false;
  mend_entry_rows(tables, address, tables->records.data);
  return true;
}

static bool write_records(const struct chunk *chunk, int file, struct error *error) {
  struct unwind_tables *tables = chunk->context;
  return (chunk->address == tables->address || make_records(tables, chunk->address, error)) &&
         file_write_at(file, chunk->offset, buffer_bytes(&tables->records), error);
}

// It is written after the records, and so knows where they lie.
static bool write_index(const struct chunk *chunk, int file, struct error *error) {
  struct unwind_tables *tables = chunk->context;
  struct buffer index = {.arena = tables->records.arena};
  return eh_frame_hdr_write(&tables->locations, tables->address, chunk->address, &index, error) &&
         file_write_at(file, chunk->offset, buffer_bytes(&index), error);
}

// A table that the image uses stays as it is, beside its successor.
static const struct section *free_table(const struct linker *linker, const char *name) {
  const struct section *table = image_section_named(linker->job->image, name);
  return table && table->bytes.size && is_free_to_move(linker->output, table) ? table : NULL;
}

// The old index leads to the old records, so they stay if it does.
static const struct section *free_records(const struct linker *linker) {
  bool keeps_index = image_segment_of_type(linker->job->image, PT_GNU_EH_FRAME) &&
                     !free_table(linker, ".eh_frame_hdr");
  return keeps_index ? NULL : free_table(linker, ".eh_frame");
}

// They are made for the next free address, which shows their size and whether their pointers reach,
// and again if they get another.
bool plan_eh_frame(struct linker *linker, struct chunk *chunk) {
  struct arena *arena = &linker->contents;
  struct unwind_tables *tables = arena_new(arena, struct unwind_tables);
  *tables = (struct unwind_tables){.linker = linker, .records.arena = arena};
  if (!frames_read(linker->job->image, arena, &tables->frames, linker->error))
    return false;
  tables->added = list_new_fdes(linker, &tables->frames, arena);
  if (!add_index_frames(linker, arena, &tables->frames, &tables->added))
    return false;
  if (!tables->added.count)
    return true;
  // In order, they spare every reader a sort.
  vector_sort(&tables->added);
  if (!make_records(tables, output_next_address(linker->output, chunk), linker->error))
    return refuse(linker);
  linker->unwind_tables = chunk->context = tables;
  chunk->replaces = free_records(linker);
  chunk->size = tables->records.size;
  chunk->write = write_records;
  return true;
}

bool plan_eh_frame_hdr(struct linker *linker, struct chunk *chunk) {
  struct unwind_tables *tables = linker->unwind_tables;
  if (!tables)
    return true;
  chunk->size = eh_frame_hdr_size(tables->locations.count);
  uint64_t end = tables->address + tables->records.size + chunk->size;
  if (end - tables->frames.fdes.items[0].address > INT32_MAX) {
    error_set(linker->error, "code lies more than 2 GiB from .eh_frame_hdr");
    return refuse(linker);
  }
  chunk->replaces = free_table(linker, ".eh_frame_hdr");
  chunk->write = write_index;
  chunk->context = tables;
  return true;
}
