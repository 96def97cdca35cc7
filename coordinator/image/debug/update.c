#include "coordinator/image/debug/update.h"

#include <inttypes.h>

#include "coordinator/image/debug/unit.h"

struct line_table {
  uint64_t offset;
  uint64_t new_offset; // Zero until it is updated.
};

// The copies of one unit's code.
struct unit_copies {
  uint64_t offset;
  range_vector ranges;
};

struct updater {
  struct dwarf_sections sections;
  const struct translation *translation;
  struct arena *arena;
  struct callee_labels labels;
  struct dwarf_gaps *gaps;
  struct error *error;
  VECTOR(struct unit) units;             // Those with code.
  VECTOR(struct line_table) line_tables; // One for each of them, by offset.
  VECTOR(struct unit_copies) copies;     // By offset.
};

static bool add_unit(struct updater *updater, Dwarf_CU *handle) {
  struct unit unit = {.labels = &updater->labels,
                      .sections = &updater->sections,
                      .translation = updater->translation,
                      .error = updater->error};
  uint8_t type, address_size;
  if (dwarf_cu_info(handle, &unit.version, &type, &unit.root, NULL, NULL, &address_size,
                    &unit.offset_size))
    return fail_in_libdw(&unit);
  if (type == DW_UT_type || type == DW_UT_split_type)
    return true;
  if (unit.version < 2 || unit.version > 5 || address_size != ADDRESS_SIZE)
    return fail(updater->error, "a unit has version %u and %u-byte addresses", unit.version,
                address_size);
  int tag = dwarf_tag(&unit.root);
  if (tag != DW_TAG_compile_unit && tag != DW_TAG_skeleton_unit && tag != DW_TAG_partial_unit)
    return fail(updater->error, "a unit does not start with its own entry");
  if (!dwarf_hasattr(&unit.root, DW_AT_ranges) && !dwarf_hasattr(&unit.root, DW_AT_high_pc))
    return true;
  unit.is_skeleton = type == DW_UT_skeleton;
  unit.address_base = attribute_value(&unit, &unit.root, DW_AT_addr_base) |
                      attribute_value(&unit, &unit.root, DW_AT_GNU_addr_base);
  Dwarf_Attribute low;
  if (dwarf_attr(&unit.root, DW_AT_low_pc, &low) && dwarf_formaddr(&low, &unit.base))
    return fail_in_libdw(&unit);
  vector_push(updater->arena, &updater->units, unit);
  if (dwarf_hasattr(&unit.root, DW_AT_stmt_list))
    vector_push(updater->arena, &updater->line_tables,
                (struct line_table){attribute_value(&unit, &unit.root, DW_AT_stmt_list), 0});
  return true;
}

static bool find_units(struct updater *updater) {
  Dwarf_CU *handle = NULL;
  int status;
  while (!(status =
               dwarf_get_units(updater->sections.reader, handle, &handle, NULL, NULL, NULL, NULL)))
    if (!add_unit(updater, handle))
      return false;
  vector_sort(&updater->line_tables);
  return status > 0 || fail(updater->error, "%s", dwarf_errmsg(-1));
}

static bool update_lines(struct updater *updater, struct unit *unit) {
  Dwarf_Attribute attribute;
  if (!dwarf_attr(&unit->root, DW_AT_stmt_list, &attribute))
    return true;
  uint64_t offset = attribute_value(unit, &unit->root, DW_AT_stmt_list);
  size_t index = vector_lower_bound(&updater->line_tables, offset);
  struct line_table *table = &updater->line_tables.items[index];
  if (!table->new_offset) {
    bool is_shared = index + 1 < updater->line_tables.count && table[1].offset == offset;
    table->new_offset = updater->sections.new[DWARF_LINE].size;
    if (!lines_update(unit, offset, is_shared))
      return false;
  }
  return attribute_write(unit, &attribute, table->new_offset);
}

static uint64_t offset_of_unit(struct unit *unit) {
  return dwarf_dieoffset(&unit->root) - dwarf_cuoffset(&unit->root);
}

static bool update_unit(struct updater *updater, struct unit *unit) {
  range_vector ranges = {0};
  if (!ranges_read(unit, &unit->root, &ranges))
    return false;
  if (!ranges_touch_copies(unit, &ranges))
    return true;
  if (!entries_collect(unit) || !update_lines(updater, unit) || !lists_begin(unit) ||
      !entries_update(unit))
    return false;
  abbreviations_write(unit);
  lists_end(unit);
  struct unit_copies copies = {.offset = offset_of_unit(unit)};
  vector_append(updater->arena, &copies.ranges, unit->new_ranges.items, unit->new_ranges.count);
  vector_push(updater->arena, &updater->copies, copies);
  updater->gaps->entries += unit->cramped_entries;
  updater->gaps->split_units += unit->is_skeleton;
  return true;
}

static bool update_units(struct updater *updater) {
  vector_each (unit, &updater->units) {
    struct arena arena = {0};
    unit->arena = &arena;
    bool updated = update_unit(updater, unit);
    arena_release(&arena);
    if (!updated)
      return fail_within(updater->error, "in the unit at %#" PRIx64, offset_of_unit(unit));
  }
  return true;
}

// A set is a header, padding up to a multiple of a pair's size, pairs of address and length, and a
// pair of zeros. The new pairs go first, so the rest is copied unread.
static void extend_address_set(struct updater *updater, struct cursor *cursor, struct buffer *out) {
  size_t start = cursor->offset;
  uint8_t offset_size;
  struct cursor set = take_table(cursor, &offset_size);
  struct cursor fields = set;
  cursor_u16(&fields);
  uint64_t offset = cursor_integer(&fields, offset_size);
  cursor_u16(&fields);
  size_t pairs = start + align_up(fields.offset - start, 2 * ADDRESS_SIZE);
  struct bytes header = cursor_bytes(&set, pairs - set.offset);
  struct bytes rest = cursor_bytes(&set, cursor_left(&set));
  cursor->failed |= set.failed || fields.failed;
  if (!header.data)
    return;

  size_t table = begin_table(out, offset_size);
  buffer_append(out, header.data, header.size);
  size_t index = vector_lower_bound(&updater->copies, offset);
  if (index < updater->copies.count && updater->copies.items[index].offset == offset) {
    range_vector *ranges = &updater->copies.items[index].ranges;
    vector_each (range, ranges) {
      buffer_integer(out, range->start, ADDRESS_SIZE);
      buffer_integer(out, range->end - range->start, ADDRESS_SIZE);
    }
    ranges->count = 0;
  }
  buffer_append(out, rest.data, rest.size);
  end_table(out, table, offset_size);
}

static bool update_address_index(struct updater *updater) {
  struct cursor cursor = dwarf_cursor(&updater->sections, DWARF_ARANGES, 0);
  struct buffer *out = &updater->sections.new[DWARF_ARANGES];
  out->size = 0;
  while (cursor_left(&cursor))
    extend_address_set(updater, &cursor, out);
  return cursor_check(&cursor, updater->error);
}

// Offsets have 32 bits in nearly all files, and some are stored without a check.
static bool check_sizes(struct updater *updater) {
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
    if (updater->sections.new[i].size > max_u64(UINT32_MAX, updater->sections.old[i].size))
      return fail(updater->error, "a section would grow beyond 4 GiB");
  return true;
}

bool dwarf_update(const struct image *source, const struct translation *translation,
                  struct arena *arena, struct section_table *table, struct dwarf_gaps *gaps,
                  struct error *error) {
  struct updater updater = {
      .translation = translation, .arena = arena, .gaps = gaps, .error = error};
  updater.labels = (struct callee_labels){
      {.arena = arena}, arena_new_array(arena, uint64_t, translation->map->functions.count)};
  bool updated = dwarf_sections_open(source, arena, &updater.sections, error) &&
                 find_units(&updater) && update_units(&updater) && update_address_index(&updater) &&
                 check_sizes(&updater);
  if (updated && updater.labels.entries.size) {
    callee_labels_write(&updater.labels, &updater.sections);
    section_table_drop(table, ".debug_names"); // gdb would know only the units that it lists.
  }
  if (updated) {
    dwarf_sections_store(&updater.sections, arena, table);
    // It maps addresses to units, and gdb would trust it.
    section_table_drop(table, ".gdb_index");
  }
  dwarf_sections_close(&updater.sections);
  return updated;
}
