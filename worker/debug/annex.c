#include "worker/debug/annex.h"

#include <inttypes.h>

#include "worker/debug/described.h"

static bool has_part_in(const call_part_vector *parts, struct range range) {
  call_part_vector inside;
  vector_slice(&inside, parts, range.start, range.end);
  return inside.count;
}

// Leaves them sorted, and apart.
static void join_ranges(range_vector *ranges) {
  vector_sort(ranges);
  size_t kept = 0;
  vector_each (range, ranges) {
    if (kept && ranges->items[kept - 1].end >= range->start)
      ranges->items[kept - 1].end = max_u64(ranges->items[kept - 1].end, range->end);
    else
      ranges->items[kept++] = *range;
  }
  ranges->count = kept;
}

void annex_choose(struct unit *unit) {
  const struct translation *translation = unit->translation;
  vector_each (scope, &unit->scopes) {
    if (dwarf_tag(&scope->entry) != DW_TAG_subprogram || !scope->ranges.count ||
        !(has_part_in(&translation->calls, scope->ranges.items[0]) ||
          has_part_in(&translation->put_off_returns, scope->ranges.items[0])))
      continue;
    range_vector copies = copies_of(unit, &scope->ranges);
    vector_push(unit->lasting, &unit->annexed, dwarf_dieoffset(&scope->entry));
    vector_append(unit->lasting, &unit->annexed_code, scope->ranges.items, scope->ranges.count);
    vector_append(unit->lasting, &unit->annexed_code, copies.items, copies.count);
  }
  join_ranges(&unit->annexed_code);
}

bool is_annexed(const struct unit *unit, uint64_t address) {
  const struct range *range = vector_floor(&unit->annexed_code, address);
  return range && address < range->end;
}

range_vector ranges_outside_annex(struct unit *unit, const range_vector *ranges) {
  const range_vector *gone = &unit->annexed_code;
  range_vector kept = {0};
  vector_each (range, ranges) {
    uint64_t start = range->start;
    size_t next = vector_lower_bound(gone, start + 1) - is_annexed(unit, start);
    for (; next < gone->count && gone->items[next].start < range->end; next++) {
      if (start < gone->items[next].start)
        vector_push(unit->arena, &kept, {start, gone->items[next].start});
      start = gone->items[next].end;
    }
    if (start < range->end)
      vector_push(unit->arena, &kept, {start, range->end});
  }
  return kept;
}

// Returns what end_table() needs.
static size_t write_header(struct unit *unit) {
  struct buffer *info = &unit->added[DWARF_INFO];
  size_t start = begin_table(info, unit->offset_size);
  buffer_integer(info, unit->version, sizeof(uint16_t));
  if (unit->version >= FIRST_VERSION_WITH_LIST_TABLES) {
    buffer_integer(info, DW_UT_compile, 1);
    buffer_integer(info, ADDRESS_SIZE, 1);
  }
  buffer_integer(info, 0, unit->offset_size);
  if (unit->version < FIRST_VERSION_WITH_LIST_TABLES)
    buffer_integer(info, ADDRESS_SIZE, 1);
  return start;
}

// gdb looks for prologues as the producer suggests.
static void add_root(struct annex *annex, Dwarf_Die *old) {
  static const unsigned names[] = {DW_AT_str_offsets_base, DW_AT_addr_base,  DW_AT_producer,
                                   DW_AT_language,         DW_AT_name,       DW_AT_comp_dir,
                                   DW_AT_macros,           DW_AT_GNU_macros, DW_AT_macro_info};
  struct unit *unit = &annex->unit;
  struct draft draft = draft_begin(annex, DW_TAG_compile_unit, true);
  for (size_t i = 0; i < COUNT_OF(names); i++)
    draft_copy(&draft, annex->home, old, names[i]);
  draft_address(&draft, DW_AT_low_pc, 0);
  draft_offset(&draft, DW_AT_ranges, unit->range_lists.section,
               range_list_write(unit, &annex->home->annexed_code));
  draft_offset(&draft, DW_AT_stmt_list, DWARF_LINE, 0);
  draft_finish(&draft);
}

static bool add_entries(struct annex *annex) {
  struct annex_source source = annex_source_for(annex, annex->home);
  Dwarf *reader = annex->unit.sections->readers[0];
  Dwarf_Die entry;
  if (!dwarf_offdie(reader, annex->home->root_offset, &entry))
    return fail_in_libdw(&annex->unit);
  add_root(annex, &entry);
  annex_add_types(annex);
  signposts_begin(annex);
  annex->is_cplusplus = is_cplusplus(&entry);
  // gdb gives functions their scopes only once it has met a namespace.
  if (annex->is_cplusplus) {
    struct draft draft = draft_begin(annex, DW_TAG_namespace, false);
    draft_finish(&draft);
  }
  if (!annex_add_privates(annex, &source))
    return false;
  vector_each (offset, &annex->home->annexed) {
    annex->function = *offset;
    if (!dwarf_offdie(reader, *offset, &entry))
      return fail_in_libdw(&annex->unit);
    if (!annex_add_tree(annex, &source, &entry, 0))
      return false;
  }
  signposts_write(annex);
  return true;
}

static bool write_annex(struct annex *annex, struct buffer new[DWARF_SECTION_COUNT]) {
  struct unit *unit = &annex->unit;
  if (!annex->lines.files.count)
    return fail(unit->error, "its table of files is not understood");
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
    unit->added[i].arena = unit->arena;
  size_t start = write_header(unit);
  if (!lists_begin(unit) || !add_entries(annex))
    return false;
  end_table(&unit->added[DWARF_INFO], start, unit->offset_size);
  lists_end(unit);
  abbreviations_write(unit);
  line_program_renew_header(&annex->lines, unit->arena);
  line_program_write(&annex->lines, &unit->added[DWARF_LINE]);
  if (new[DWARF_ARANGES].size)
    address_set_write(unit, &annex->home->annexed_code, &unit->added[DWARF_ARANGES]);
  return unit_join(unit, new, unit->error);
}

// `common` has what all annexes share.
static bool write_annex_of(struct unit *home, const struct annex *common,
                           struct buffer new[DWARF_SECTION_COUNT], struct error *error) {
  struct arena arena = {0};
  struct annex annex = *common;
  annex.unit = (struct unit){.offset = new[DWARF_INFO].size,
                             .sections = home->sections,
                             .translation = home->translation,
                             .version = home->version,
                             .offset_size = home->offset_size,
                             .is_annex = true,
                             .results = &arena,
                             .arena = &arena,
                             .error = error};
  annex.home = home;
  annex.lines = home->lines;
  bool written = write_annex(&annex, new);
  table_free(&annex.known_signposts);
  arena_release(&arena);
  return written || fail_within(error, "in the unit at %#" PRIx64, home->offset);
}

bool annexes_write(const unit_vector *units, const struct image *source,
                   struct buffer new[DWARF_SECTION_COUNT], struct error *error) {
  const struct unit *any = NULL;
  vector_each (home, units)
    any = home->annexed.count ? home : any;
  if (!any)
    return true;
  struct unit_outlines outlines = {.sections = any->sections};
  symbol_vector symbols = function_symbols(source, any->lasting);
  const struct annex common = {
      .units = units,
      .new = new,
      .outlines = &outlines,
      .symbols = &symbols,
      .placed = arena_new_array(any->lasting, uint64_t, any->translation->instances.count)};
  bool written = true;
  vector_each (home, units)
    written = written && (!home->annexed.count || write_annex_of(home, &common, new, error));
  unit_outlines_free(&outlines);
  return written;
}
