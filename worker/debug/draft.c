#include "worker/debug/annex.h"

struct draft draft_begin(struct annex *annex, int tag, bool has_children) {
  struct draft draft = {annex, {.arena = annex->unit.arena}, {.arena = annex->unit.arena}};
  buffer_uleb(&draft.abbreviation, (uint64_t)tag);
  buffer_integer(&draft.abbreviation, has_children, 1);
  return draft;
}

struct buffer *draft_attribute(struct draft *draft, unsigned name, unsigned form) {
  buffer_uleb(&draft->abbreviation, name);
  buffer_uleb(&draft->abbreviation, form);
  return &draft->values;
}

void draft_number(struct draft *draft, unsigned name, uint64_t number) {
  buffer_uleb(draft_attribute(draft, name, DW_FORM_udata), number);
}

void draft_address(struct draft *draft, unsigned name, uint64_t address) {
  buffer_integer(draft_attribute(draft, name, DW_FORM_addr), address, ADDRESS_SIZE);
}

void draft_reference(struct draft *draft, unsigned name, uint64_t offset) {
  buffer_integer(draft_attribute(draft, name, DW_FORM_ref_addr), offset,
                 draft->annex->unit.offset_size);
}

void draft_offset(struct draft *draft, unsigned name, enum dwarf_section section, uint64_t offset) {
  buffer_integer(draft_attribute(draft, name, DW_FORM_sec_offset),
                 draft->annex->new[section].size + offset, draft->annex->unit.offset_size);
}

bool draft_copy(struct draft *draft, const struct unit *unit, Dwarf_Die *old, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Die target;
  Dwarf_Word number;
  struct bytes value;
  if (!dwarf_attr(old, name, &attribute))
    return false;
  unsigned form = attribute.form;
  if (is_reference_in_file(form)) {
    if (!dwarf_formref_die(&attribute, &target))
      return false;
    draft_reference(draft, name, dwarf_dieoffset(&target));
  } else if (form == DW_FORM_implicit_const && !dwarf_formudata(&attribute, &number)) {
    draft_number(draft, name, number);
  } else if (attribute_bytes(unit, &attribute, &value) &&
             (form != DW_FORM_GNU_ref_alt || value.size == draft->annex->unit.offset_size)) {
    buffer_append(draft_attribute(draft, name, form), value.data, value.size);
  } else {
    return false;
  }
  return true;
}

uint64_t draft_finish(struct draft *draft) {
  struct unit *unit = &draft->annex->unit;
  struct buffer *info = &unit->added[DWARF_INFO];
  buffer_integer(&draft->abbreviation, 0, 2);
  buffer_uleb(info, abbreviation_add(unit, buffer_bytes(&draft->abbreviation)));
  buffer_append(info, draft->values.data, draft->values.size);
  return unit->offset + info->size;
}

void end_children(struct annex *annex) {
  buffer_integer(&annex->unit.added[DWARF_INFO], 0, 1);
}
