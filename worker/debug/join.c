#include "worker/debug/unit.h"

enum {
  ADDRESS_INDEX_VERSION = 2,
  PAIR_SIZE = 2 * ADDRESS_SIZE,
};

// Type units and macros still read the old header of a line program. Its old rows become operations
// that do nothing, and compress to nothing.
static void overwrite_old_parts(const struct unit *unit, struct buffer *new) {
  if (unit->old_rows.size)
    memset(new[DWARF_LINE].data + (unit->old_rows.data - unit->sections->old[DWARF_LINE].data),
           DW_LNS_set_basic_block, unit->old_rows.size);
  vector_each (moved, &unit->moved_addresses)
    store_le(new[DWARF_ADDR].data + moved->slot, moved->address, ADDRESS_SIZE);
}

bool unit_join(struct unit *unit, struct buffer new[DWARF_SECTION_COUNT], struct error *error) {
  overwrite_old_parts(unit, new);
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++) {
    unit->starts[i] = new[i].size;
    buffer_append(&new[i], unit->added[i].data, unit->added[i].size);
  }
  if (unit->line_owner)
    unit->starts[DWARF_LINE] = unit->line_owner->starts[DWARF_LINE];
  vector_each (field, &unit->references)
    if (!field_fill(new[DWARF_INFO].data, *field, unit->starts[field->section], error))
      return false;
  return true;
}

static void end_pairs(struct buffer *out) {
  memset(buffer_extend(out, PAIR_SIZE), 0, PAIR_SIZE);
}

// A set is a header, padding up to a multiple of a pair's size, pairs of address and length, and a
// pair of zeros. The new pairs go first, so the rest is copied unread. They are all that there is
// if the unit has given code to an annex.
static void extend_address_set(const unit_vector *units, struct cursor *cursor,
                               struct buffer *out) {
  size_t start = cursor->offset;
  uint8_t offset_size;
  struct cursor set = take_table(cursor, &offset_size);
  struct cursor fields = set;
  cursor_u16(&fields);
  uint64_t offset = cursor_integer(&fields, offset_size);
  cursor_u16(&fields);
  size_t pairs = start + align_up(fields.offset - start, PAIR_SIZE);
  struct bytes header = cursor_bytes(&set, pairs - set.offset);
  struct bytes rest = cursor_bytes(&set, cursor_left(&set));
  cursor->failed |= set.failed || fields.failed;
  if (!header.data)
    return;

  size_t table = begin_table(out, offset_size);
  buffer_append(out, header.data, header.size);
  struct unit *unit = vector_find(units, offset);
  if (unit) {
    buffer_append(out, unit->new_ranges.data, unit->new_ranges.size);
    unit->new_ranges.size = 0;
  }
  if (unit && unit->annexed.count)
    end_pairs(out);
  else
    buffer_append(out, rest.data, rest.size);
  end_table(out, table, offset_size);
}

void address_set_write(const struct unit *unit, const range_vector *ranges, struct buffer *out) {
  size_t start = out->size;
  size_t table = begin_table(out, unit->offset_size);
  buffer_integer(out, ADDRESS_INDEX_VERSION, sizeof(uint16_t));
  buffer_integer(out, unit->offset, unit->offset_size);
  buffer_integer(out, ADDRESS_SIZE, sizeof(uint16_t));
  while ((out->size - start) % PAIR_SIZE)
    buffer_integer(out, 0, 1);
  vector_each (range, ranges) {
    buffer_integer(out, range->start, ADDRESS_SIZE);
    buffer_integer(out, range->end - range->start, ADDRESS_SIZE);
  }
  end_pairs(out);
  end_table(out, table, unit->offset_size);
}

bool address_index_write(const unit_vector *units, const struct dwarf_sections *sections,
                         struct buffer *out, struct error *error) {
  struct cursor sets = dwarf_cursor(sections, DWARF_ARANGES, 0);
  while (cursor_left(&sets))
    extend_address_set(units, &sets, out);
  return cursor_check(&sets, error);
}
