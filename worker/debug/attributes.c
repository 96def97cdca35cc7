#include <inttypes.h>

#include "worker/debug/unit.h"

enum {
  VARIABLE_SIZE = UINT8_MAX,
};

static size_t size_of_form(const struct unit *unit, unsigned form) {
  switch (form) {
  case DW_FORM_data1:
  case DW_FORM_ref1:
  case DW_FORM_flag:
  case DW_FORM_strx1:
  case DW_FORM_addrx1:
    return 1;
  case DW_FORM_data2:
  case DW_FORM_ref2:
  case DW_FORM_strx2:
  case DW_FORM_addrx2:
    return 2;
  case DW_FORM_strx3:
  case DW_FORM_addrx3:
    return 3;
  case DW_FORM_data4:
  case DW_FORM_ref4:
  case DW_FORM_ref_sup4:
  case DW_FORM_strx4:
  case DW_FORM_addrx4:
    return 4;
  case DW_FORM_data8:
  case DW_FORM_ref8:
  case DW_FORM_addr:
    return 8;
  case DW_FORM_ref_addr:
    return unit->version == 2 ? ADDRESS_SIZE : unit->offset_size;
  case DW_FORM_strp:
  case DW_FORM_line_strp:
  case DW_FORM_strp_sup:
  case DW_FORM_GNU_strp_alt:
  case DW_FORM_GNU_ref_alt:
  case DW_FORM_sec_offset:
    return unit->offset_size;
  case DW_FORM_udata:
  case DW_FORM_ref_udata:
  case DW_FORM_sdata:
  case DW_FORM_strx:
  case DW_FORM_addrx:
  case DW_FORM_GNU_addr_index:
  case DW_FORM_rnglistx:
  case DW_FORM_loclistx:
    return VARIABLE_SIZE;
  default:
    return 0;
  }
}

static uint64_t offset_in_info(const struct unit *unit, const void *old) {
  return (uintptr_t)old - (uintptr_t)unit->sections->old[DWARF_INFO].data;
}

uint8_t *new_info_at(const struct unit *unit, const void *old) {
  return unit->new_info + offset_in_info(unit, old);
}

bool attribute_read(const struct unit *unit, const Dwarf_Attribute *attribute, uint64_t *value,
                    size_t *size) {
  uint64_t start = offset_in_info(unit, attribute->valp);
  struct cursor cursor = dwarf_cursor(unit->sections, DWARF_INFO, start);
  *size = size_of_form(unit, attribute->form);
  *value = *size == VARIABLE_SIZE ? cursor_uleb(&cursor) : cursor_integer(&cursor, *size);
  *size = cursor.failed || cursor.offset > unit->offset + unit->size ? 0 : cursor.offset - start;
  return *size;
}

bool attribute_bytes(const struct unit *unit, const Dwarf_Attribute *attribute,
                     struct bytes *value) {
  *value = (struct bytes){attribute->valp, 0};
  if (attribute->form == DW_FORM_string) {
    struct cursor cursor =
        dwarf_cursor(unit->sections, DWARF_INFO, offset_in_info(unit, attribute->valp));
    const char *text = cursor_text(&cursor);
    value->size = cursor.failed ? 0 : strlen(text) + 1;
    return value->size;
  }
  uint64_t number;
  return attribute->form == DW_FORM_flag_present ||
         attribute_read(unit, attribute, &number, &value->size);
}

uint64_t attribute_value(const struct unit *unit, Dwarf_Die *entry, unsigned name) {
  Dwarf_Attribute attribute;
  uint64_t value;
  size_t size;
  bool found =
      dwarf_attr(entry, name, &attribute) && attribute_read(unit, &attribute, &value, &size);
  return found ? value : 0;
}

bool attribute_write(struct unit *unit, const Dwarf_Attribute *attribute, uint64_t value) {
  uint64_t old;
  size_t size;
  if (size_of_form(unit, attribute->form) == VARIABLE_SIZE ||
      !attribute_read(unit, attribute, &old, &size) || (size < sizeof value && value >> 8 * size))
    return fail(unit->error, "an attribute of form %#x cannot hold %#" PRIx64, attribute->form,
                value);
  store_le(new_info_at(unit, attribute->valp), value, size);
  return true;
}

bool attribute_field(struct unit *unit, const Dwarf_Attribute *attribute,
                     enum dwarf_section section, uint64_t target, struct reference_field *field) {
  *field = (struct reference_field){offset_in_info(unit, attribute->valp),
                                    (uint32_t)size_of_form(unit, attribute->form), section, target};
  return attribute_write(unit, attribute, unit->sections->old[section].size + target);
}

bool attribute_aim(struct unit *unit, const Dwarf_Attribute *attribute, enum dwarf_section section,
                   uint64_t target) {
  vector_push(unit->results, &unit->references, {0});
  return attribute_field(unit, attribute, section, target, vector_last(&unit->references));
}

bool field_fill(uint8_t *info, struct reference_field field, uint64_t start, struct error *error) {
  uint64_t value = start + field.target;
  if (field.size < sizeof value && value >> 8 * field.size)
    return fail(error, "an attribute cannot hold the offset %#" PRIx64 " in %s", value,
                dwarf_section_names[field.section]);
  store_le(info + field.offset, value, field.size);
  return true;
}

void append_padded_uleb(struct buffer *out, uint64_t value, size_t size) {
  for (size_t i = 1; i <= size; i++, value >>= ULEB_BITS)
    buffer_integer(out, (value & (ULEB_MORE - 1)) | (i < size ? ULEB_MORE : 0), 1);
}

bool fail_in_libdw(struct unit *unit) {
  return fail(unit->error, "%s", dwarf_errmsg(-1));
}
