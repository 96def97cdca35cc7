// An annex's line program. It keeps the home unit's numbers for files, since gdb reads those of old
// entries by it, and adds the files of callees from other units.
#include "worker/debug/annex.h"

// The vector has no capacity, so it is copied when the annex adds to it.
#define keep(unit, vector)                                                                         \
  ((vector)->items =                                                                               \
       arena_copy((unit)->lasting, (vector)->items, (vector)->count * vector_item_size(vector)),   \
   (vector)->capacity = 0)

static void end_sequence(struct arena *arena, line_row_vector *rows, uint64_t address) {
  if (!rows->count || vector_last(rows)->ends_sequence)
    return;
  const struct line_row *last = vector_last(rows);
  vector_push(arena, rows,
              {.address = address,
               .file = last->file,
               .line = last->line,
               .names_file = last->names_file,
               .ends_sequence = true});
}

// Before DWARF 5, only the unit names the compiler's folder. dwz may have moved the name away.
static void name_first_folder(struct unit *unit) {
  Dwarf_Attribute folder;
  if (unit->lines.version >= FIRST_VERSION_WITH_LIST_TABLES || !unit->lines.folders.count ||
      !dwarf_attr(&unit->root, DW_AT_comp_dir, &folder) || folder.form == DW_FORM_GNU_strp_alt ||
      folder.form == DW_FORM_strp_sup)
    return;
  const char *name = dwarf_formstring(&folder);
  unit->lines.folders.items[0].name = name ? name : "";
}

// The next address at which annexed code starts or ends.
static uint64_t next_border(const struct unit *unit, uint64_t address) {
  const range_vector *code = &unit->annexed_code;
  size_t next = vector_lower_bound(code, add_saturating(address, 1));
  if (is_annexed(unit, address))
    return code->items[next - 1].end;
  return next < code->count ? code->items[next].start : UINT64_MAX;
}

// A row may hold on into the next function, as it does among gcc's cold parts.
static void divide_row(struct unit *unit, struct line_row row, uint64_t end, line_row_vector *stay,
                       line_row_vector *go) {
  do {
    bool goes = is_annexed(unit, row.address);
    end_sequence(unit->arena, goes ? stay : go, row.address);
    vector_push(unit->arena, goes ? go : stay, row);
    row.address = next_border(unit, row.address);
    row.is_statement = row.ends_prologue = row.begins_epilogue = false;
  } while (row.address < end);
}

void annex_take_lines(struct unit *unit, struct line_program *program) {
  line_row_vector stay = {0}, go = {0};
  vector_each (row, &program->rows) {
    if (!row->ends_sequence) {
      divide_row(unit, *row, row[1].address, &stay, &go);
      continue;
    }
    end_sequence(unit->arena, &stay, row->address);
    end_sequence(unit->arena, &go, row->address);
  }
  unit->lines = *program;
  unit->lines.rows = go;
  program->rows = stay;
  keep(unit, &unit->lines.rows);
  keep(unit, &unit->lines.folders);
  keep(unit, &unit->lines.files);
  name_first_folder(unit);
  vector_sort(&unit->call_lines);
}

// Relative names count from the first folder, which is the compiler's.
static uint64_t borrow_folder(struct annex *annex, const line_file_vector *folders,
                              uint64_t number) {
  line_file_vector *own = &annex->lines.folders;
  if (number >= folders->count || !own->count)
    return 0;
  const char *first = folders->items[0].name, *name = folders->items[number].name;
  bool has_same_first = !*first || !strcmp(first, own->items[0].name);
  if (!number && has_same_first)
    return 0;
  if (number && *name != '/' && !has_same_first)
    name = arena_format(annex->unit.arena, "%s/%s", first, name);
  vector_push(annex->unit.arena, own, {name, 0});
  return own->count - 1;
}

uint32_t annex_file(struct annex *annex, const struct unit *unit, uint32_t file) {
  if (unit->offset == annex->home->offset || file >= unit->lines.files.count)
    return file;
  vector_each (borrowed, &annex->borrowed_files)
    if (borrowed->unit == unit->offset && borrowed->old == file)
      return borrowed->new;
  const struct line_file *old = &unit->lines.files.items[file];
  uint32_t new = (uint32_t)annex->lines.files.count;
  vector_push(annex->unit.arena, &annex->lines.files,
              {old->name, borrow_folder(annex, &unit->lines.folders, old->folder)});
  vector_push(annex->unit.arena, &annex->borrowed_files, {unit->offset, file, new});
  return new;
}

void annex_add_rows(struct annex *annex, const struct unit *unit, const line_row_vector *rows) {
  vector_each (old, rows) {
    struct line_row row = *old;
    row.file = annex_file(annex, unit, old->file);
    row.detour = old->detour ? annex_file(annex, unit, old->detour) : 0;
    row.names_file |= unit->offset != annex->home->offset;
    vector_push(annex->unit.arena, &annex->lines.rows, row);
  }
}
