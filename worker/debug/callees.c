// A call site names the entry of the function that it calls. gdb 13.1 takes the start of each of
// its ranges for a possible target: with two it may give up on @entry values, and with more it
// overruns a buffer and crashes. So calls of copied functions name a label at the copy's entry.
// The labels are in a unit of their own, at the end of .debug_info.
#include "worker/debug/unit.h"

enum {
  LABELS_VERSION = 4,
  UNIT_CODE = 1,
  LABEL_CODE = 2,
};

bool is_call_site(Dwarf_Die *entry) {
  return dwarf_tag(entry) == DW_TAG_call_site || dwarf_tag(entry) == DW_TAG_GNU_call_site;
}

bool names_callee(Dwarf_Die *entry, unsigned name) {
  return (name == DW_AT_call_origin || name == DW_AT_abstract_origin) && is_call_site(entry);
}

bool widens_to_section(const struct unit *unit, Dwarf_Die *entry, unsigned name, unsigned form) {
  return names_callee(entry, name) && unit->version >= 3 && !unit->sections->keeps_units_apart &&
         form == (unit->offset_size == sizeof(uint64_t) ? DW_FORM_ref8 : DW_FORM_ref4);
}

// The index of a copied function that holds code of the callee, or NO_INDEX.
static size_t find_copied(const struct unit *unit, const range_vector *ranges) {
  vector_each (range, ranges) {
    if (translation_touches(unit->translation, *range))
      return vector_lower_bound(&unit->translation->map->functions, range->end) - 1;
  }
  return NO_INDEX;
}

static bool gets_two_ranges(const struct translation *translation, size_t index,
                            const range_vector *ranges) {
  const struct mapped_function *function = &translation->map->functions.items[index];
  const struct mapped_piece *hot = &function->pieces[PIECE_HOT];
  address_vector landings;
  vector_slice(&landings, &translation->landings, hot->address, hot->address + hot->size);
  return !landings.count && ranges->count == 1 && function->original == ranges->items[0].start &&
         !function->pieces[PIECE_COLD].size && piece_past_gate(function).address == hot->address;
}

struct reference_field *callee_label(struct unit *unit, const range_vector *ranges) {
  size_t function = find_copied(unit, ranges);
  if (function == NO_INDEX)
    return NULL;
  uint64_t entry = translation_entry(unit->translation, ranges->items[0]);
  vector_push(unit->lasting, &unit->labels,
              {.function = function, .entry = entry ? entry : ranges->items[0].start});
  return &vector_last(&unit->labels)->field;
}

// dwz shortens references until none can leave the unit. The call site then loses its callee: it is
// aimed at an early entry that has nothing to do with code.
static void forget_callee(struct unit *unit, const Dwarf_Attribute *attribute) {
  uint64_t old;
  size_t size;
  if (!unit->inert_entry || !attribute_read(unit, attribute, &old, &size) ||
      unit->inert_entry > old)
    return;
  struct buffer value = {.arena = unit->arena};
  if (attribute->form == DW_FORM_ref_udata)
    append_padded_uleb(&value, unit->inert_entry, size);
  else
    buffer_integer(&value, unit->inert_entry, size);
  memcpy(new_info_at(unit, attribute->valp), value.data, size);
}

bool callee_update(struct unit *unit, Dwarf_Die *site) {
  Dwarf_Attribute attribute;
  Dwarf_Die callee;
  if (!dwarf_attr(site, DW_AT_call_origin, &attribute) &&
      !dwarf_attr(site, DW_AT_abstract_origin, &attribute))
    return true;
  bool is_wide = attribute.form == DW_FORM_ref_addr ||
                 widens_to_section(unit, site, attribute.code, attribute.form);
  // Other forms lead into other files, which describe no code.
  if (!is_reference_in_file(attribute.form))
    return true;
  range_vector ranges = {0};
  if (!dwarf_formref_die(&attribute, &callee))
    return fail_in_libdw(unit);
  if (!ranges_read(unit, &callee, &ranges))
    return false;
  if (is_wide) {
    struct reference_field *field = callee_label(unit, &ranges);
    return field ? attribute_field(unit, &attribute, DWARF_INFO, 0, field)
                 : attribute_write(unit, &attribute, dwarf_dieoffset(&callee));
  }
  size_t function = find_copied(unit, &ranges);
  if (function != NO_INDEX && !gets_two_ranges(unit->translation, function, &ranges))
    forget_callee(unit, &attribute);
  return true;
}

// Returns what end_table() needs.
static size_t begin_labels(struct buffer *info, uint64_t abbreviations) {
  size_t start = begin_table(info, sizeof(uint32_t));
  buffer_integer(info, LABELS_VERSION, sizeof(uint16_t));
  buffer_integer(info, abbreviations, sizeof(uint32_t));
  buffer_integer(info, ADDRESS_SIZE, 1);
  buffer_integer(info, UNIT_CODE, 1);
  buffer_integer(info, DW_LANG_C, 1);
  return start;
}

static void write_abbreviations(struct buffer *abbreviations) {
  // gdb asserts that a unit which others refer to states its language.
  static const uint8_t unit[] = {
      UNIT_CODE, DW_TAG_compile_unit, DW_CHILDREN_yes, DW_AT_language, DW_FORM_data1, 0, 0};
  static const uint8_t label[] = {LABEL_CODE,
                                  DW_TAG_label,
                                  DW_CHILDREN_no,
                                  DW_AT_low_pc,
                                  DW_FORM_addr,
                                  DW_AT_high_pc,
                                  DW_FORM_data1,
                                  0,
                                  0};
  buffer_append(abbreviations, unit, sizeof unit);
  buffer_append(abbreviations, label, sizeof label);
  buffer_integer(abbreviations, 0, 1);
}

static uint64_t write_label(struct buffer *info, uint64_t entry) {
  uint64_t offset = info->size;
  buffer_integer(info, LABEL_CODE, 1);
  buffer_integer(info, entry, ADDRESS_SIZE);
  buffer_integer(info, 1, 1);
  return offset;
}

bool callee_labels_write(const unit_vector *units, struct buffer new[DWARF_SECTION_COUNT],
                         struct error *error) {
  struct buffer *info = &new[DWARF_INFO];
  uint64_t *offsets = NULL; // Of each function's label. NULL until the first is written.
  size_t start = 0;
  vector_each (unit, units)
    vector_each (label, &unit->labels) {
      if (!offsets) {
        offsets = arena_new_array(unit->lasting, uint64_t, unit->translation->map->functions.count);
        start = begin_labels(info, new[DWARF_ABBREV].size);
        write_abbreviations(&new[DWARF_ABBREV]);
      }
      if (!offsets[label->function])
        offsets[label->function] = write_label(info, label->entry);
      if (!field_fill(info->data, label->field, offsets[label->function], error))
        return false;
    }
  if (offsets) {
    buffer_integer(info, 0, 1);
    end_table(info, start, sizeof(uint32_t));
  }
  return true;
}
