// Stack walkers search one sorted .sframe, so it is written anew with the copies added. A copy gets
// its original's rows, and has none if the assembler could not describe the original.
#include "common/unwind/sframe.h"

#include "common/elf/machine.h"
#include "common/model/frame_notes.h"
#include "coordinator/image/link/linker.h"

struct extender {
  const struct linker *linker;
  struct arena *arena;
  struct sframe table;
  VECTOR(struct sframe_function) added;
  // The rows of one original, and their addresses.
  sframe_row_vector rows;
  address_vector starts;
};

static bool is_of_same_kind(const struct sframe_function *a, const struct sframe_function *b) {
  return a->info == b->info && a->second_info == b->second_info;
}

// Returns the first of the entries that describe the original, or NULL if they will not do.
// Hand-written code may have several for one symbol.
static struct sframe_function *gather_rows(struct extender *extender, const struct copy *copy) {
  struct sframe_function *all = extender->table.functions.items;
  size_t count = extender->table.functions.count;
  size_t first = vector_lower_bound(&extender->table.functions, copy->original + 1);
  first -= first && copy->original - all[first - 1].address < all[first - 1].size;
  extender->rows.count = extender->starts.count = 0;
  for (size_t i = first; i < count && all[i].address < copy->original + copy->fragment->size; i++) {
    if (sframe_repeats(&all[i]) || !is_of_same_kind(&all[i], &all[first]))
      return NULL;
    vector_each (row, &all[i].rows) {
      uint64_t start = all[i].address + row->offset;
      if (extender->starts.count && start < *vector_last(&extender->starts))
        return NULL;
      vector_push(extender->arena, &extender->starts, start);
      vector_push(extender->arena, &extender->rows, *row);
    }
  }
  return extender->rows.count ? &all[first] : NULL;
}

static void add_piece(struct extender *extender, const struct copy *copy, enum piece piece,
                      const struct sframe_function *original) {
  uint32_t stack_pointer = machine_for(extender->linker->target->machine)->stack_pointer;
  struct sframe_function function = *original;
  function.address = copy->addresses[piece];
  function.size = (uint32_t)copy->fragment->pieces[piece].size;
  function.rows = (sframe_row_vector){0};
  struct arena scratch = {0};
  carried_row_vector carried = frame_notes_carry(copy->fragment->frame_notes[piece], copy->original,
                                                 &extender->starts, &scratch);
  vector_each (place, &carried) {
    struct sframe_row row = sframe_row_after_push(original, extender->rows.items[place->index],
                                                  stack_pointer, place->pushed, extender->arena);
    row.offset = place->offset;
    if (!function.rows.count || !sframe_rows_equal(vector_last(&function.rows), &row))
      vector_push(extender->arena, &function.rows, row);
  }
  arena_release(&scratch);
  if (function.rows.count)
    vector_push(extender->arena, &extender->added, function);
}

// As entry_rows.h explains, the frame stays as it is throughout the patch.
static void prolong_entry_row(struct sframe_function *function, uint32_t patched) {
  size_t kept = 0;
  vector_each (row, &function->rows) {
    if (row->offset && row->offset < patched)
      row->offset = patched;
    kept -= kept && function->rows.items[kept - 1].offset == row->offset;
    if (row->offset < function->size)
      function->rows.items[kept++] = *row;
  }
  function->rows.count = kept;
}

static void add_copies(struct extender *extender) {
  const struct linker *linker = extender->linker;
  vector_each (copy, &linker->copies) {
    struct sframe_function *original = gather_rows(extender, copy);
    if (!original)
      continue;
    for (enum piece piece = 0; piece < CODE_PIECES; piece++)
      add_piece(extender, copy, piece, original);
    if (original->address == copy->original &&
        copy->patched_bytes > linker->target->longest_neutral_patch)
      prolong_entry_row(original, copy->patched_bytes);
  }
  vector_append(extender->arena, &extender->table.functions, extender->added.items,
                extender->added.count);
  vector_sort(&extender->table.functions);
}

static bool extend(struct linker *linker, const struct section *old, struct chunk *chunk,
                   struct arena *scratch, struct error *error) {
  struct extender extender = {.linker = linker, .arena = scratch};
  if (!sframe_parse(old->bytes, old->header.sh_addr, scratch, &extender.table, error))
    return false;
  add_copies(&extender);
  if (!extender.added.count)
    return true;
  struct buffer out = {.arena = &linker->contents};
  if (!sframe_write(&extender.table, output_next_address(linker->output, chunk), &out, error))
    return false;
  chunk->type = old->header.sh_type;
  chunk->bytes = buffer_bytes(&out);
  return true;
}

// A table that cannot be extended stays, with a warning.
bool plan_sframe(struct linker *linker, struct chunk *chunk) {
  const struct section *old = image_section_named(linker->job->image, SFRAME_SECTION);
  struct arena scratch = {0};
  struct error error;
  if (old && old->header.sh_flags & SHF_ALLOC && old->bytes.size &&
      !extend(linker, old, chunk, &scratch, &error))
    linker->linked->warning =
        arena_format(linker->arena, "its .sframe describes the old code only: %s", error.text);
  arena_release(&scratch);
  return true;
}
