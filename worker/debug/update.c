#include "worker/debug/update.h"

#include <inttypes.h>

#include "worker/debug/annex.h"
#include "worker/debug/described.h"

enum {
  // Their results wait in memory until all are done. Fewer would leave threads idle more often.
  UNITS_AT_A_TIME = 32,
};

struct updater {
  const struct dwarf_job *job;
  struct translation translation;
  struct arena scratch;
  struct arena results; // Of the units that are under way...
  size_t first;         // ...from this one on.
  struct dwarf_sections sections;
  unit_vector units;                      // Those that have copies.
  address_vector line_tables;             // The offset of that of each unit with code, sorted.
  struct buffer new[DWARF_SECTION_COUNT]; // Emptied in the end, if they stay as they were.
  struct packed_section packed[DWARF_SECTION_COUNT];
};

// A unit whose length is wrong ends with the section, as it does for libdw.
static void find_extent(struct unit *unit) {
  unit->root_offset = dwarf_dieoffset(&unit->root);
  unit->offset = unit->root_offset - dwarf_cuoffset(&unit->root);
  struct cursor cursor = dwarf_cursor(unit->sections, DWARF_INFO, unit->offset);
  uint8_t offset_size;
  take_table(&cursor, &offset_size);
  unit->size =
      (cursor.failed ? unit->sections->old[DWARF_INFO].size : cursor.offset) - unit->offset;
}

static bool add_unit(struct updater *updater, Dwarf_CU *handle, struct error *error) {
  struct arena *arena = &updater->scratch;
  struct unit unit = {.sections = &updater->sections,
                      .translation = &updater->translation,
                      .new_info = updater->new[DWARF_INFO].data,
                      .lasting = arena,
                      .new_ranges.arena = arena,
                      .results = &updater->results,
                      .arena = arena,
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
  range_vector ranges = {0};
  if (!ranges_read(&unit, &unit.root, &ranges))
    return fail_within(error, "in the unit at %#" PRIx64, unit.offset);
  if (ranges_touch_copies(&unit, &ranges) || instances_of_unit(&unit).count)
    vector_push(arena, &updater->units, unit);
  if (dwarf_hasattr(&unit.root, DW_AT_stmt_list))
    vector_push(arena, &updater->line_tables, attribute_value(&unit, &unit.root, DW_AT_stmt_list));
  return true;
}

static void choose_line_owners(struct updater *updater) {
  address_vector *tables = &updater->line_tables;
  vector_sort(tables);
  const struct unit **owners =
      arena_new_array(&updater->scratch, const struct unit *, tables->count);
  vector_each (unit, &updater->units) {
    if (!dwarf_hasattr(&unit->root, DW_AT_stmt_list))
      continue;
    uint64_t offset = attribute_value(unit, &unit->root, DW_AT_stmt_list);
    size_t index = vector_lower_bound(tables, offset);
    if (!owners[index])
      owners[index] = unit;
    unit->line_owner = owners[index];
    unit->shares_lines = index + 1 < tables->count && tables->items[index + 1] == offset;
  }
}

static bool find_units(struct updater *updater, struct error *error) {
  Dwarf *reader = updater->sections.readers[0];
  Dwarf_CU *handle = NULL;
  int status;
  while (!(status = dwarf_get_units(reader, handle, &handle, NULL, NULL, NULL, NULL)))
    if (!add_unit(updater, handle, error))
      return false;
  if (status < 0)
    return fail(error, "%s", dwarf_errmsg(-1));
  choose_line_owners(updater);
  return true;
}

static bool update_lines(struct unit *unit) {
  Dwarf_Attribute attribute;
  if (!unit->line_owner || !dwarf_attr(&unit->root, DW_AT_stmt_list, &attribute))
    return true;
  return (unit->line_owner != unit ||
          lines_update(unit, attribute_value(unit, &unit->root, DW_AT_stmt_list))) &&
         attribute_aim(unit, &attribute, DWARF_LINE, 0);
}

static bool update_unit(struct unit *unit, Dwarf *reader) {
  if (!dwarf_offdie(reader, unit->root_offset, &unit->root))
    return fail_in_libdw(unit);
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
    unit->added[i].arena = unit->results;
  if (!entries_collect(unit))
    return false;
  annex_choose(unit);
  if (!update_lines(unit) || !lists_begin(unit) || !entries_update(unit))
    return false;
  abbreviations_write(unit);
  lists_end(unit);
  return true;
}

static bool update_item(void *context, size_t index, unsigned lane, struct error *error) {
  struct updater *updater = context;
  struct unit *unit = &updater->units.items[updater->first + index];
  struct arena arena = {0};
  unit->arena = &arena;
  unit->error = error;
  bool updated = update_unit(unit, updater->sections.readers[lane]);
  arena_release(&arena);
  unit->arena = NULL;
  return updated || fail_within(error, "in the unit at %#" PRIx64, unit->offset);
}

static bool update_units(struct updater *updater, struct error *error) {
  bool updated = true;
  for (; updated && updater->first < updater->units.count; updater->first += UNITS_AT_A_TIME) {
    size_t count = min_u64(updater->units.count - updater->first, UNITS_AT_A_TIME);
    const struct parallel_work work = {count, updater, update_item, NULL};
    updated = parallel_run(updater->job->threads, &work, error);
    for (size_t i = 0; updated && i < count; i++)
      updated = unit_join(&updater->units.items[updater->first + i], updater->new, error);
    arena_release(&updater->results);
  }
  return updated;
}

static bool translate(struct updater *updater, struct error *error) {
  const struct dwarf_job *job = updater->job;
  struct arena *arena = &updater->scratch;
  address_vector involved = {0};
  if (job->describes_inlining && !find_inlining(job->map, arena, &involved, error))
    return false;
  described_vector described = described_find(&updater->sections, &involved, arena);
  return translation_build(job->image, job->map, &described, arena, &updater->translation, error);
}

static bool make_sections(struct updater *updater, struct dwarf_gaps *gaps, struct error *error) {
  const struct bytes *old = updater->sections.old;
  struct buffer *new = updater->new;
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
    if (i != DWARF_ARANGES)
      buffer_append(&new[i], old[i].data, old[i].size);
  if (!translate(updater, error) || !find_units(updater, error) || !update_units(updater, error) ||
      !address_index_write(&updater->units, &updater->sections, &new[DWARF_ARANGES], error) ||
      !annexes_write(&updater->units, updater->job->source, new, error) ||
      !callee_labels_write(&updater->units, new, error))
    return false;
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++) {
    // Offsets have 32 bits in nearly all files, and some are stored without a check.
    if (new[i].size > max_u64(UINT32_MAX, old[i].size))
      return fail(error, "a section would grow beyond 4 GiB");
    if (bytes_equal(buffer_bytes(&new[i]), old[i]))
      new[i].size = 0;
  }
  *gaps = (struct dwarf_gaps){0};
  vector_each (unit, &updater->units) {
    gaps->entries += unit->cramped_entries;
    gaps->split_units += unit->is_skeleton;
  }
  return true;
}

static bool pack_item(void *context, size_t index, unsigned lane, struct error *error) {
  struct updater *updater = context;
  (void)lane;
  (void)error;
  if (updater->new[index].size)
    updater->packed[index] = section_pack(&updater->new[index], updater->sections.compression);
  return true;
}

static void put_sections(const struct updater *updater, struct section_table *table) {
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
    if (updater->new[i].size)
      packed_section_put(table, dwarf_section_names[i], updater->packed[i]);
  // gdb would know only the units that it lists, and so not that of the labels.
  if (updater->new[DWARF_INFO].size > updater->sections.old[DWARF_INFO].size)
    section_table_drop(table, ".debug_names");
  // It maps addresses to units, and gdb would trust it.
  section_table_drop(table, ".gdb_index");
}

bool dwarf_update(const struct dwarf_job *job, struct section_table *table, struct dwarf_gaps *gaps,
                  struct error *error) {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  struct updater updater = {job, .scratch.lock = &lock, .results.lock = &lock};
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
    updater.new[i].arena = table->arena;
  bool made =
      dwarf_sections_open(job->source, job->threads, &updater.scratch, &updater.sections, error);
  if (made)
    dwarf_sections_share(&updater.sections, job->shared, &updater.scratch);
  made = made && make_sections(&updater, gaps, error);
  dwarf_sections_close(&updater.sections);
  arena_release(&updater.scratch);
  const struct parallel_work packing = {DWARF_SECTION_COUNT, &updater, pack_item, NULL};
  if (!made || !parallel_run(job->threads, &packing, error))
    return false;
  put_sections(&updater, table);
  return true;
}
