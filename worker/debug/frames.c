#include "worker/debug/frames.h"

#include <inttypes.h>

#include "common/elf/machine.h"
#include "common/model/frame_notes.h"
#include "common/unwind/entry_rows.h"
#include "common/unwind/states.h"
#include "worker/debug/sections.h"

struct extender {
  const struct image *image;
  const struct address_map *map;
  struct frames frames;
  struct buffer out;
  struct error *error;
};

// The rows of one original. Hand-written code may have several FDEs for one symbol.
struct description {
  struct arena *arena;
  const struct cie *cie; // NULL if no FDE describes the function.
  const struct unwind_state *initial;
  address_vector starts;
  VECTOR(const struct unwind_state *) states;
};

static bool add_rows(struct extender *extender, const struct fde *fde,
                     struct description *description) {
  const struct cie *cie = &extender->frames.cies.items[fde->cie];
  unsigned program_counter = machine_for(extender->image->header.e_machine)->program_counter;
  struct unwind_table table;
  if (cie->has_augmentation_data || (description->cie && !cies_equal(description->cie, cie)))
    return fail(extender->error, "its CIE is of an unusual kind");
  if (!unwind_table_read(&extender->frames, fde, description->arena, &table, extender->error))
    return false;
  description->cie = cie;
  description->initial = table.initial;
  vector_each (row, &table.rows) {
    if (unwind_expressions_read(row->state, program_counter))
      return fail(extender->error, "its rules depend on the program counter");
    if (description->starts.count && row->location < *vector_last(&description->starts))
      return fail(extender->error, "its FDEs overlap");
    vector_push(description->arena, &description->starts, row->location);
    vector_push(description->arena, &description->states, row->state);
  }
  return true;
}

// Linkers leave the FDEs of discarded functions behind, with small numbers for addresses.
static bool is_code(const struct image *image, uint64_t address) {
  const struct section *section = image_section_at(image, address);
  return section && section->header.sh_flags & SHF_EXECINSTR;
}

static bool describe(struct extender *extender, const struct mapped_function *function,
                     struct description *description) {
  const struct frames *frames = &extender->frames;
  const struct fde *first = frames_find(frames, function->original);
  size_t index = first ? (size_t)(first - frames->fdes.items)
                       : vector_lower_bound(&frames->fdes, function->original);
  for (; index < frames->fdes.count; index++) {
    const struct fde *fde = &frames->fdes.items[index];
    if (fde->address >= function->original + function->original_size)
      break;
    if (is_code(extender->image, fde->address) && !add_rows(extender, fde, description))
      return false;
  }
  return true;
}

// An FDE has the width of its CIE. Zeros are DW_CFA_nop.
static void write_fde(struct buffer *out, const struct cie *cie, const struct mapped_piece *piece,
                      struct bytes program) {
  struct cursor record = cursor_over(cie->record, "a CIE");
  uint8_t offset_size;
  take_table(&record, &offset_size);
  size_t first = out->size, start = begin_table(out, offset_size);
  buffer_integer(out, cie->offset, offset_size);
  buffer_integer(out, piece->address, sizeof(Elf64_Addr));
  buffer_integer(out, piece->size, sizeof(Elf64_Addr));
  buffer_append(out, program.data, program.size);
  buffer_integer(out, 0, (first - out->size) % sizeof(Elf64_Addr));
  end_table(out, start, offset_size);
}

static bool add_piece(struct extender *extender, const struct description *description,
                      const struct mapped_piece *piece, const carried_row_vector *carried) {
  unsigned stack_pointer = machine_for(extender->image->header.e_machine)->stack_pointer;
  unwind_row_vector rows = {0};
  vector_each (row, carried) {
    const struct unwind_state *state = description->states.items[row->index];
    if (row->pushed)
      state = unwind_state_after_push(state, stack_pointer, row->pushed, description->arena);
    if (!state)
      return fail(extender->error, "its rules cannot follow the stack pointer");
    vector_push(description->arena, &rows, {row->offset, state});
  }
  struct buffer program = {.arena = description->arena};
  if (!unwind_program_write(description->cie, description->initial, &rows, &program))
    return fail(extender->error, "its CIE's factors do not suit the copy");
  write_fde(&extender->out, description->cie, piece, buffer_bytes(&program));
  return true;
}

static void mend_entry_rows(struct extender *extender, const struct mapped_function *function) {
  const struct address_map *map = extender->map;
  const struct frames *frames = &extender->frames;
  const struct fde *fde = frames_find(frames, function->original);
  size_t index = vector_lower_bound(&map->patches, function->original);
  const struct mapped_patch *patch = index < map->patches.count ? &map->patches.items[index] : NULL;
  if (fde && fde->program.size && patch && patch->kind == PATCH_ENTRY &&
      patch->address == fde->address)
    prolong_first_row(frames, fde, patch->size,
                      extender->out.data + (fde->program.data - frames->bytes.data));
}

static bool add_function(struct extender *extender, const struct mapped_function *function,
                         const struct function_frames *notes, struct arena *scratch) {
  struct description description = {.arena = scratch};
  if (!describe(extender, function, &description))
    return false;
  if (!description.starts.count)
    return true;
  mend_entry_rows(extender, function);
  for (size_t piece = 0; piece < CODE_PIECES; piece++) {
    carried_row_vector rows =
        frame_notes_carry(piece == PIECE_HOT ? notes->hot_notes : notes->cold_notes,
                          function->original, &description.starts, scratch);
    if (rows.count && !add_piece(extender, &description, &function->pieces[piece], &rows))
      return false;
  }
  return true;
}

static bool add_functions(struct extender *extender, const function_frames_vector *notes) {
  buffer_append(&extender->out, extender->frames.bytes.data, extender->frames.bytes.size);
  bool complete = true;
  vector_each (function, &extender->map->functions) {
    struct arena scratch = {0};
    if (!add_function(extender, function,
                      &notes->items[vector_lower_bound(notes, function->original)], &scratch))
      complete = fail_within(extender->error, "the function at %#" PRIx64, function->original);
    arena_release(&scratch);
  }
  return complete;
}

bool debug_frames_update(const struct image *source, const struct image *image,
                         const struct address_map *map, const function_frames_vector *notes,
                         struct arena *arena, struct section_table *table, struct error *error) {
  const struct section *stored = dwarf_section_named(source, DEBUG_FRAME_SECTION);
  if (!stored)
    return true;
  struct extender extender = {.image = image, .map = map, .out.arena = arena, .error = error};
  struct bytes plain;
  if (!section_expand(stored, arena, &plain, error) ||
      !debug_frames_parse(plain, arena, &extender.frames, error))
    return false;
  if (!extender.frames.fdes.count)
    return true;
  bool complete = add_functions(&extender, notes);
  packed_section_put(table, DEBUG_FRAME_SECTION,
                     section_pack(&extender.out, section_compression(stored)));
  return complete;
}
