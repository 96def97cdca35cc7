#include "worker/debug/update.h"

#include <inttypes.h>

#include "worker/debug/unit.h"

// A unit whose length is wrong ends with the section, as it does for libdw.
static void find_extent(struct unit *unit) {
  unit->offset = dwarf_dieoffset(&unit->root) - dwarf_cuoffset(&unit->root);
  struct cursor cursor = dwarf_cursor(unit->sections, DWARF_INFO, unit->offset);
  uint8_t offset_size;
  take_table(&cursor, &offset_size);
  unit->size =
      (cursor.failed ? unit->sections->old[DWARF_INFO].size : cursor.offset) - unit->offset;
}

static bool add_unit(struct dwarf_units *units, Dwarf_CU *handle, struct arena *arena,
                     struct error *error) {
  struct unit unit = {.sections = units->sections,
                      .translation = units->translation,
                      .index = (uint32_t)units->list.count,
                      .error = error};
  uint8_t type, address_size;
  if (dwarf_cu_info(handle, &unit.version, &type, &unit.root, NULL, NULL, &address_size,
                    &unit.offset_size))
    return fail_in_libdw(&unit);
  if (type == DW_UT_type || type == DW_UT_split_type)
    return true;
  if (unit.version < 2 || unit.version > 5 || address_size != ADDRESS_SIZE)
    return fail(error, "a unit has version %u and %u-byte addresses", unit.version, address_size);
  int tag = dwarf_tag(&unit.root);
  if (tag != DW_TAG_compile_unit && tag != DW_TAG_skeleton_unit && tag != DW_TAG_partial_unit)
    return fail(error, "a unit does not start with its own entry");
  if (!dwarf_hasattr(&unit.root, DW_AT_ranges) && !dwarf_hasattr(&unit.root, DW_AT_high_pc))
    return true;
  find_extent(&unit);
  unit.is_skeleton = type == DW_UT_skeleton;
  unit.address_base = attribute_value(&unit, &unit.root, DW_AT_addr_base) |
                      attribute_value(&unit, &unit.root, DW_AT_GNU_addr_base);
  Dwarf_Attribute low;
  if (dwarf_attr(&unit.root, DW_AT_low_pc, &low) && dwarf_formaddr(&low, &unit.base))
    return fail_in_libdw(&unit);
  vector_push(arena, &units->list, unit);
  if (dwarf_hasattr(&unit.root, DW_AT_stmt_list))
    vector_push(arena, &units->line_tables, attribute_value(&unit, &unit.root, DW_AT_stmt_list));
  return true;
}

bool dwarf_units_find(const struct dwarf_sections *sections, const struct translation *translation,
                      struct arena *arena, struct dwarf_units *units, struct error *error) {
  *units = (struct dwarf_units){.sections = sections, .translation = translation};
  Dwarf_CU *handle = NULL;
  int status;
  while (!(status = dwarf_get_units(sections->reader, handle, &handle, NULL, NULL, NULL, NULL)))
    if (!add_unit(units, handle, arena, error))
      return false;
  vector_sort(&units->line_tables);
  return status > 0 || fail(error, "%s", dwarf_errmsg(-1));
}

// What the units of one part share.
struct updater {
  const struct dwarf_units *units;
  struct buffer *changes;
  bool *has_label;
  bool *has_lines; // For each line table, whether `changes` has a new version.
  struct error *error;
};

static bool update_lines(struct updater *updater, struct unit *unit) {
  Dwarf_Attribute attribute;
  if (!dwarf_attr(&unit->root, DW_AT_stmt_list, &attribute))
    return true;
  const address_vector *tables = &updater->units->line_tables;
  uint64_t offset = attribute_value(unit, &unit->root, DW_AT_stmt_list);
  uint32_t index = (uint32_t)vector_lower_bound(tables, offset);
  bool is_shared = index + 1 < tables->count && tables->items[index + 1] == offset;
  if (!updater->has_lines[index] && !lines_update(unit, offset, index, is_shared))
    return false;
  updater->has_lines[index] = true;
  return attribute_aim(unit, &attribute, DWARF_LINE, index, 0);
}

static void list_changes(const struct unit *unit) {
  struct buffer pairs = {.arena = unit->arena};
  vector_each (range, &unit->new_ranges) {
    buffer_integer(&pairs, range->start, ADDRESS_SIZE);
    buffer_integer(&pairs, range->end - range->start, ADDRESS_SIZE);
  }
  const struct dwarf_gaps gaps = {unit->cramped_entries, unit->is_skeleton};
  const struct bytes references = {(const uint8_t *)unit->references.items,
                                   unit->references.count * sizeof(struct dwarf_reference)};
  const struct change changes[] = {
      {CHANGE_OVERWRITE, DWARF_INFO, unit->offset, {unit->new_info, unit->size}},
      {CHANGE_REFERENCES, DWARF_INFO, 0, references},
      {CHANGE_GAPS, DWARF_INFO, 0, {(const uint8_t *)&gaps, sizeof gaps}},
      {CHANGE_ADD, DWARF_ARANGES, unit->offset, buffer_bytes(&pairs)},
  };
  for (size_t i = 0; i < COUNT_OF(changes); i++)
    change_write(unit->changes, changes[i]);
  for (enum dwarf_section i = 0; i < DWARF_SECTION_COUNT; i++)
    if (unit->added[i].size)
      change_write(unit->changes,
                   (struct change){CHANGE_ADD, i, unit->index, buffer_bytes(&unit->added[i])});
}

static bool update_unit(struct updater *updater, struct unit unit, struct arena *arena) {
  unit.arena = arena;
  unit.error = updater->error;
  unit.changes = updater->changes;
  unit.has_label = updater->has_label;
  range_vector ranges = {0};
  if (!ranges_read(&unit, &unit.root, &ranges))
    return false;
  if (!ranges_touch_copies(&unit, &ranges))
    return true;
  unit.new_info = arena_copy(arena, unit.sections->old[DWARF_INFO].data + unit.offset, unit.size);
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
    unit.added[i].arena = arena;
  if (!entries_collect(&unit) || !update_lines(updater, &unit) || !lists_begin(&unit) ||
      !entries_update(&unit))
    return false;
  abbreviations_write(&unit);
  lists_end(&unit);
  list_changes(&unit);
  return true;
}

bool dwarf_units_update(const struct dwarf_units *units, uint32_t part, uint32_t part_count,
                        struct buffer *changes, struct error *error) {
  struct updater updater = {
      units, changes,
      arena_new_array(changes->arena, bool, units->translation->map->functions.count),
      arena_new_array(changes->arena, bool, units->line_tables.count), error};
  vector_each (unit, &units->list) {
    if (unit->offset * part_count / units->sections->old[DWARF_INFO].size != part)
      continue;
    struct arena arena = {0};
    bool updated = update_unit(&updater, *unit, &arena);
    arena_release(&arena);
    if (!updated)
      return fail_within(error, "in the unit at %#" PRIx64, unit->offset);
  }
  return true;
}

bool dwarf_update(const struct image *source, const struct translation *translation,
                  struct arena *arena, struct new_dwarf *dwarf, struct error *error) {
  *dwarf = (struct new_dwarf){0};
  struct dwarf_sections sections;
  struct dwarf_units units;
  struct buffer changes = {.arena = arena};
  bool updated = dwarf_sections_open(source, NULL, arena, &sections, error) &&
                 dwarf_units_find(&sections, translation, arena, &units, error) &&
                 dwarf_units_update(&units, 0, 1, &changes, error) &&
                 changes_read(buffer_bytes(&changes), arena, &dwarf->changes, error);
  for (enum dwarf_section i = 0; updated && i < DWARF_SECTION_COUNT; i++)
    updated = dwarf_join(&sections, &dwarf->changes, i, arena, &dwarf->packed[i], error);
  dwarf_sections_close(&sections);
  return updated;
}
