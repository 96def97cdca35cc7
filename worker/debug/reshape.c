// Giving an entry DW_AT_ranges in the very bytes that held DW_AT_low_pc and DW_AT_high_pc.
// The new attributes go first, and a blank DW_AT_description takes up what is left over.
#include "worker/debug/unit.h"

// An old value that is left out, by its place in the entry.
struct hole {
  uint64_t start;
  uint64_t size;
};

struct reshaping {
  struct unit *unit;
  Dwarf_Die *entry;
  struct hole holes[2]; // By start.
  size_t hole_count;
  size_t code_size;
  size_t room; // For the new code and the new values.
  struct buffer specifications;
  struct buffer values;
};

static void make_hole(struct reshaping *reshaping, unsigned name) {
  Dwarf_Attribute attribute;
  uint64_t value;
  size_t size;
  // An implicit constant takes no bytes.
  if (!dwarf_attr(reshaping->entry, name, &attribute) ||
      !attribute_read(reshaping->unit, &attribute, &value, &size))
    return;
  uint64_t start = (uint64_t)(attribute.valp - (unsigned char *)reshaping->entry->addr);
  reshaping->holes[reshaping->hole_count++] = (struct hole){start, size};
  sort_by_key(reshaping->holes, reshaping->hole_count, sizeof(struct hole), 0);
  reshaping->room += size;
}

static void add_attribute(struct reshaping *reshaping, unsigned name, unsigned form, uint64_t value,
                          size_t size) {
  buffer_uleb(&reshaping->specifications, name);
  buffer_uleb(&reshaping->specifications, form);
  buffer_integer(&reshaping->values, value, size);
}

static void add_filler(struct reshaping *reshaping, size_t size) {
  if (!size)
    return;
  memset(buffer_extend(&reshaping->values, size - 1), ' ', size - 1);
  add_attribute(reshaping, DW_AT_description, DW_FORM_string, 0, 1);
}

// The entry's references are the unit's latest. Those from `start` to `end` in it move to `to`.
static void move_references(struct reshaping *reshaping, uint64_t start, uint64_t end,
                            uint64_t to) {
  struct unit *unit = reshaping->unit;
  uint64_t entry = dwarf_dieoffset(reshaping->entry);
  for (size_t i = unit->references.count; i-- && unit->references.items[i].offset >= entry;) {
    uint64_t *field = &unit->references.items[i].offset;
    if (*field >= entry + start && *field < entry + end)
      *field += to - start;
  }
}

static void rearrange(struct reshaping *reshaping, uint64_t code, size_t code_size) {
  uint8_t *bytes = new_info_at(reshaping->unit, reshaping->entry->addr);
  struct buffer front = {.arena = reshaping->unit->arena};
  append_padded_uleb(&front, code, code_size);
  buffer_append(&front, reshaping->values.data, reshaping->values.size);
  // From the last stretch of kept values to the first, since each moves up.
  uint64_t shift = 0;
  for (size_t i = reshaping->hole_count; i--;) {
    const struct hole *hole = &reshaping->holes[i];
    uint64_t start = i ? hole[-1].start + hole[-1].size : reshaping->code_size;
    shift += hole->size;
    memmove(bytes + start + shift, bytes + start, hole->start - start);
    move_references(reshaping, start, hole->start, start + shift);
  }
  memcpy(bytes, front.data, front.size);
}

static unsigned form_of_offsets(const struct unit *unit) {
  if (unit->version >= 4)
    return DW_FORM_sec_offset;
  return unit->offset_size == sizeof(uint64_t) ? DW_FORM_data8 : DW_FORM_data4;
}

static bool lacks_entry_address(Dwarf_Die *entry) {
  int tag = dwarf_tag(entry);
  return (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
         !dwarf_hasattr(entry, DW_AT_entry_pc);
}

static struct reshaping begin_reshaping(struct unit *unit, Dwarf_Die *entry) {
  struct cursor cursor = dwarf_cursor(unit->sections, DWARF_INFO, dwarf_dieoffset(entry));
  cursor_uleb(&cursor);
  size_t code_size = cursor.offset - dwarf_dieoffset(entry);
  return (struct reshaping){.unit = unit,
                            .entry = entry,
                            .code_size = code_size,
                            .room = code_size,
                            .specifications.arena = unit->arena,
                            .values.arena = unit->arena};
}

bool strip_entry(struct unit *unit, Dwarf_Die *entry) {
  struct reshaping reshaping = begin_reshaping(unit, entry);
  unsigned extent = dwarf_hasattr(entry, DW_AT_ranges) ? DW_AT_ranges : DW_AT_high_pc;
  make_hole(&reshaping, extent);
  make_hole(&reshaping, DW_AT_low_pc);
  size_t code_size = abbreviation_code_size(unit);
  if (!reshaping.hole_count || reshaping.room < code_size)
    return false;
  add_filler(&reshaping, reshaping.room - code_size);
  struct buffer body = {.arena = unit->arena};
  if (!abbreviation_derive(unit, entry, buffer_bytes(&reshaping.specifications), extent,
                           DW_AT_low_pc, &body))
    return false;
  rearrange(&reshaping, abbreviation_add(unit, buffer_bytes(&body)), code_size);
  return true;
}

bool reshape_entry(struct unit *unit, Dwarf_Die *entry, uint64_t list, uint64_t entry_address) {
  struct reshaping reshaping = begin_reshaping(unit, entry);
  uint64_t code = dwarf_getabbrevcode(entry->abbrev);
  // No other entry has the root's code, so the root can keep it, with a new meaning. It keeps its
  // DW_AT_low_pc too if it can, since the unit's lists count from there.
  bool is_root = entry->addr == unit->root.addr;
  size_t code_size = is_root ? reshaping.code_size : abbreviation_code_size(unit);
  size_t needed = code_size + unit->offset_size;
  make_hole(&reshaping, DW_AT_high_pc);
  bool keeps_low = is_root && (reshaping.room >= needed || unit->is_skeleton);
  if (!keeps_low)
    make_hole(&reshaping, DW_AT_low_pc);
  if (reshaping.room < needed || dwarf_hasattr(entry, DW_AT_ranges))
    return false;
  add_attribute(&reshaping, DW_AT_ranges, form_of_offsets(unit), 0, unit->offset_size);
  if (reshaping.room >= needed + ADDRESS_SIZE && lacks_entry_address(entry))
    add_attribute(&reshaping, DW_AT_entry_pc, DW_FORM_addr, entry_address, ADDRESS_SIZE);
  add_filler(&reshaping, reshaping.room - code_size - reshaping.values.size);
  struct buffer body = {.arena = unit->arena};
  if (!abbreviation_derive(unit, entry, buffer_bytes(&reshaping.specifications), DW_AT_high_pc,
                           keeps_low ? 0 : DW_AT_low_pc, &body))
    return false;
  if (is_root)
    abbreviation_replace(unit, code, buffer_bytes(&body));
  else
    code = abbreviation_add(unit, buffer_bytes(&body));
  unit->loses_base |= is_root && !keeps_low;
  rearrange(&reshaping, code, code_size);
  vector_push(
      unit->results, &unit->references,
      {dwarf_dieoffset(entry) + code_size, unit->offset_size, unit->range_lists.section, list});
  return true;
}
