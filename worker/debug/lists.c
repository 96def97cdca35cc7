// Range lists and location lists. New ones state their own base address, so they do not depend on
// the unit's.
#include "worker/debug/unit.h"

enum {
  // Between a table's length and its offsets: version, address size, selector size, count.
  TABLE_HEADER_SIZE = 8,
  // An entry further than this from the base gets a base of its own.
  FARTHEST_FROM_BASE = 1 << 21,
  LLE_GNU_VIEW_PAIR = 9,
};

static bool has_list_tables(const struct unit *unit) {
  return unit->version >= FIRST_VERSION_WITH_LIST_TABLES;
}

// Readers may look for a unit's lists only inside the table that its base names, so that table is
// copied to the end of the section, where it can grow.
static bool continue_table(struct unit *unit, struct list_table *table, Dwarf_Attribute *base) {
  struct buffer *out = &unit->added[table->section];
  struct cursor cursor = dwarf_cursor(unit->sections, table->section,
                                      table->old_base - TABLE_HEADER_SIZE - unit->offset_size);
  struct bytes content = cursor_bytes(&cursor, cursor_integer(&cursor, unit->offset_size));
  buffer_append(out, content.data, content.size);
  table->new_base = table->start + TABLE_HEADER_SIZE;
  return cursor_check(&cursor, unit->error) &&
         attribute_aim(unit, base, table->section, table->new_base);
}

static bool begin_list_table(struct unit *unit, struct list_table *table, unsigned base_name) {
  struct buffer *out = &unit->added[table->section];
  table->start = begin_table(out, unit->offset_size);
  table->old_base = unit->is_annex ? 0 : attribute_value(unit, &unit->root, base_name);
  Dwarf_Attribute base;
  if (table->old_base && dwarf_attr(&unit->root, base_name, &base))
    return continue_table(unit, table, &base);
  buffer_integer(out, FIRST_VERSION_WITH_LIST_TABLES, sizeof(uint16_t));
  buffer_integer(out, ADDRESS_SIZE, 1);
  buffer_integer(out, 0, 1 + sizeof(uint32_t));
  return true;
}

bool lists_begin(struct unit *unit) {
  if (!has_list_tables(unit)) {
    unit->range_lists.section = DWARF_RANGES;
    unit->location_lists.section = DWARF_LOC;
    return true;
  }
  unit->range_lists.section = DWARF_RNGLISTS;
  unit->location_lists.section = DWARF_LOCLISTS;
  return begin_list_table(unit, &unit->range_lists, DW_AT_rnglists_base) &&
         begin_list_table(unit, &unit->location_lists, DW_AT_loclists_base);
}

static void end_list_table(struct unit *unit, const struct list_table *table) {
  struct buffer *out = &unit->added[table->section];
  if (!table->old_base && out->size == table->start + TABLE_HEADER_SIZE)
    out->size = table->start - (unit->offset_size == sizeof(uint64_t) ? 12 : 4);
  else
    end_table(out, table->start, unit->offset_size);
}

void lists_end(struct unit *unit) {
  if (!has_list_tables(unit))
    return;
  end_list_table(unit, &unit->range_lists);
  end_list_table(unit, &unit->location_lists);
}

struct list_writer {
  struct buffer *out;
  bool has_codes; // DWARF 5. Before it, every entry is two addresses.
  uint8_t base_code;
  uint64_t base;
  bool has_base;
};

static void write_range(struct list_writer *writer, struct range range) {
  struct buffer *out = writer->out;
  if (!writer->has_codes) {
    if (!writer->has_base) {
      buffer_integer(out, UINT64_MAX, ADDRESS_SIZE);
      buffer_integer(out, 0, ADDRESS_SIZE);
    }
    writer->has_base = true;
    buffer_integer(out, range.start, ADDRESS_SIZE);
    buffer_integer(out, range.end, ADDRESS_SIZE);
    return;
  }
  if (!writer->has_base || range.start - writer->base > FARTHEST_FROM_BASE) {
    writer->base = range.start;
    writer->has_base = true;
    buffer_integer(out, writer->base_code, 1);
    buffer_integer(out, writer->base, ADDRESS_SIZE);
  }
  _Static_assert((int)DW_RLE_offset_pair == (int)DW_LLE_offset_pair, "one code serves both");
  buffer_integer(out, DW_RLE_offset_pair, 1);
  buffer_uleb(out, range.start - writer->base);
  buffer_uleb(out, range.end - writer->base);
}

static void end_list(struct list_writer *writer) {
  size_t size = writer->has_codes ? 1 : 2 * ADDRESS_SIZE;
  memset(buffer_extend(writer->out, size), 0, size);
}

uint64_t range_list_write(struct unit *unit, const range_vector *ranges) {
  struct list_writer writer = {.out = &unit->added[unit->range_lists.section],
                               .has_codes = has_list_tables(unit),
                               .base_code = DW_RLE_base_address};
  uint64_t offset = writer.out->size;
  vector_each (range, ranges) {
    write_range(&writer, *range);
  }
  end_list(&writer);
  return offset;
}

static bool is_index(const Dwarf_Attribute *attribute) {
  return attribute->form == DW_FORM_rnglistx || attribute->form == DW_FORM_loclistx;
}

// Where in the table of offsets the attribute's index leads, from the table's base.
static bool find_slot(struct unit *unit, const struct list_table *table,
                      const Dwarf_Attribute *attribute, uint64_t *slot) {
  uint64_t index;
  size_t size;
  struct cursor count =
      dwarf_cursor(unit->sections, table->section, table->old_base - sizeof(uint32_t));
  if (!attribute_read(unit, attribute, &index, &size) || index >= cursor_u32(&count) ||
      table->new_base + (index + 1) * unit->offset_size > unit->added[table->section].size)
    return fail(unit->error, "a list's index lies outside %s", count.name);
  *slot = index * unit->offset_size;
  return true;
}

bool list_aim(struct unit *unit, const struct list_table *table, const Dwarf_Attribute *attribute,
              uint64_t offset) {
  if (!is_index(attribute))
    return attribute_aim(unit, attribute, table->section, offset);
  uint64_t slot;
  if (!find_slot(unit, table, attribute, &slot))
    return false;
  store_le(unit->added[table->section].data + table->new_base + slot, offset - table->new_base,
           unit->offset_size);
  return true;
}

uint64_t read_indexed_address(const struct unit *unit, struct cursor *cursor) {
  uint64_t offset = unit->address_base + cursor_uleb(cursor) * ADDRESS_SIZE;
  struct cursor table = dwarf_cursor(unit->sections, DWARF_ADDR, offset);
  uint64_t address = cursor_u64(&table);
  cursor->failed |= table.failed;
  return address;
}

enum entry_kind {
  ENTRY_END,
  ENTRY_OTHER,
  ENTRY_LOCATION,
};

static enum entry_kind read_pair(struct cursor *cursor, uint64_t *base, struct location *location) {
  uint64_t start = cursor_u64(cursor);
  uint64_t end = cursor_u64(cursor);
  if (!start && !end)
    return ENTRY_END;
  if (start == UINT64_MAX) {
    *base = end;
    return ENTRY_OTHER;
  }
  location->range = (struct range){*base + start, *base + end};
  location->expression = cursor_bytes(cursor, cursor_u16(cursor));
  return ENTRY_LOCATION;
}

static enum entry_kind read_coded(const struct unit *unit, struct cursor *cursor, uint64_t *base,
                                  struct location *location) {
  struct range *range = &location->range;
  uint8_t code = cursor_u8(cursor);
  switch (code) {
  case DW_LLE_base_addressx:
  case DW_LLE_base_address:
    *base = code == DW_LLE_base_address ? cursor_u64(cursor) : read_indexed_address(unit, cursor);
    return ENTRY_OTHER;
  case LLE_GNU_VIEW_PAIR:
    cursor_uleb(cursor);
    cursor_uleb(cursor);
    return ENTRY_OTHER;
  case DW_LLE_startx_endx:
  case DW_LLE_startx_length:
    range->start = read_indexed_address(unit, cursor);
    range->end = code == DW_LLE_startx_endx ? read_indexed_address(unit, cursor)
                                            : range->start + cursor_uleb(cursor);
    break;
  case DW_LLE_start_end:
  case DW_LLE_start_length:
    range->start = cursor_u64(cursor);
    range->end = code == DW_LLE_start_end ? cursor_u64(cursor) : range->start + cursor_uleb(cursor);
    break;
  case DW_LLE_offset_pair:
    range->start = *base + cursor_uleb(cursor);
    range->end = *base + cursor_uleb(cursor);
    break;
  case DW_LLE_default_location:
    location->is_default = true;
    break;
  default:
    cursor->failed |= code != DW_LLE_end_of_list;
    return ENTRY_END;
  }
  location->expression = cursor_counted(cursor);
  return ENTRY_LOCATION;
}

// libdw decodes each expression and gives up on unknown operations. Here they are only copied.
bool locations_read(struct unit *unit, const Dwarf_Attribute *attribute,
                    location_vector *locations) {
  const struct list_table *table = &unit->location_lists;
  uint64_t offset = 0;
  size_t size;
  if (is_index(attribute)) {
    if (!find_slot(unit, table, attribute, &offset))
      return false;
    struct cursor slot = dwarf_cursor(unit->sections, table->section, table->old_base + offset);
    offset = table->old_base + cursor_integer(&slot, unit->offset_size);
  } else {
    attribute_read(unit, attribute, &offset, &size);
  }
  struct cursor cursor = dwarf_cursor(unit->sections, table->section, offset);
  for (uint64_t base = unit->base;;) {
    struct location location = {0};
    enum entry_kind kind = has_list_tables(unit) ? read_coded(unit, &cursor, &base, &location)
                                                 : read_pair(&cursor, &base, &location);
    if (kind == ENTRY_END || cursor.failed)
      return cursor_check(&cursor, unit->error);
    // Linkers give the entries of discarded code addresses at either end of the address space.
    bool is_live = location.range.start >= unit->translation->first_code &&
                   location.range.start <= location.range.end && location.range.end <= INT64_MAX;
    if (kind == ENTRY_LOCATION && (is_live || location.is_default))
      vector_push(unit->arena, locations, location);
  }
}

void location_add_copies(struct unit *unit, struct location old, range_vector *ranges,
                         location_vector *locations) {
  translation_find(unit->translation, old.range, unit->arena, &unit->stand_ins);
  size_t kept = 0;
  vector_each (stand_in, &unit->stand_ins) {
    if (!stand_in->is_inlined) // A callee does not keep its caller's variables where they were.
      unit->stand_ins.items[kept++] = *stand_in;
  }
  unit->stand_ins.count = kept;
  ranges->count = 0;
  ranges_of_stand_ins(&unit->stand_ins, unit->arena, ranges);
  // gdb takes an empty range at a function's entry for the value that a parameter arrives with.
  uint64_t start = old.range.start;
  if (start == old.range.end && vector_find(&unit->translation->map->functions, start)) {
    uint64_t entry = translation_entry(unit->translation, (struct range){start, start + 1});
    if (entry)
      vector_push(unit->arena, ranges, (struct range){entry, entry});
  }
  vector_each (range, ranges) {
    vector_push(unit->arena, locations, (struct location){*range, old.expression, false});
  }
}

uint64_t locations_write(struct unit *unit, const location_vector *locations) {
  struct list_writer writer = {.out = &unit->added[unit->location_lists.section],
                               .has_codes = has_list_tables(unit),
                               .base_code = DW_LLE_base_address};
  uint64_t offset = writer.out->size;
  vector_each (location, locations) {
    if (location->is_default)
      buffer_integer(writer.out, DW_LLE_default_location, 1);
    else
      write_range(&writer, location->range);
    if (writer.has_codes)
      buffer_uleb(writer.out, location->expression.size);
    else
      buffer_integer(writer.out, location->expression.size, sizeof(uint16_t));
    buffer_append(writer.out, location->expression.data, location->expression.size);
  }
  end_list(&writer);
  return offset;
}

// gcc numbers the moments at one address, in a list that runs beside the locations. Zeros mean that
// the addresses alone decide.
static bool reset_views(struct unit *unit, Dwarf_Die *entry, size_t count) {
  Dwarf_Attribute views;
  if (!dwarf_attr(entry, DW_AT_GNU_locviews, &views))
    return true;
  struct buffer *out = &unit->added[unit->location_lists.section];
  uint64_t offset = out->size;
  memset(buffer_extend(out, 2 * count), 0, 2 * count);
  return attribute_aim(unit, &views, unit->location_lists.section, offset);
}

bool names_list(const struct unit *unit, unsigned form) {
  bool is_constant = form == DW_FORM_data4 || form == DW_FORM_data8;
  return form == DW_FORM_sec_offset || form == DW_FORM_loclistx ||
         (unit->version < 4 && is_constant);
}

bool location_list_update(struct unit *unit, Dwarf_Die *entry, const Dwarf_Attribute *attribute) {
  if (!names_list(unit, attribute->form))
    return true;
  location_vector locations = {0};
  if (!locations_read(unit, attribute, &locations))
    return false;
  bool changes = unit->loses_base;
  range_vector ranges = {0};
  for (size_t i = 0, count = locations.count; i < count; i++) {
    if (!translation_touches(unit->translation, locations.items[i].range))
      continue;
    changes = true;
    location_add_copies(unit, locations.items[i], &ranges, &locations);
  }
  if (!changes)
    return true;
  if (attribute->code == DW_AT_location && !reset_views(unit, entry, locations.count))
    return false;
  return list_aim(unit, &unit->location_lists, attribute, locations_write(unit, &locations));
}
