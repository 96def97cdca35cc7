#include "worker/debug/annex.h"

struct draft draft_begin(struct annex *annex, int tag, bool has_children) {
  struct draft draft = {annex, .abbreviation.arena = annex->unit.arena,
                        .values.arena = annex->unit.arena};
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

static bool is_shared(const struct draft *draft, Dwarf_CU *unit) {
  return dwarf_cu_getdwarf(unit) != draft->annex->unit.sections->readers[0];
}

static void add_offset(struct draft *draft, unsigned name, unsigned form, uint64_t offset) {
  buffer_integer(draft_attribute(draft, name, form), offset, draft->annex->unit.offset_size);
}

void draft_entry(struct draft *draft, unsigned name, Dwarf_Die *old) {
  add_offset(draft, name, is_shared(draft, old->cu) ? DW_FORM_GNU_ref_alt : DW_FORM_ref_addr,
             dwarf_dieoffset(old));
}

void draft_text(struct draft *draft, unsigned name, const char *text) {
  buffer_append(draft_attribute(draft, name, DW_FORM_string), text, strlen(text) + 1);
}

void draft_origin(struct draft *draft, uint32_t signpost) {
  buffer_integer(draft_attribute(draft, DW_AT_abstract_origin, DW_FORM_ref4), 0, sizeof(uint32_t));
  draft->origin = signpost;
}

// An index of a string holds only in its own unit.
static bool carry_string(struct draft *draft, unsigned name, Dwarf_Attribute *old) {
  const char *text = dwarf_formstring(old);
  if (!text)
    return false;
  if (old->form == DW_FORM_string || old->form == DW_FORM_line_strp)
    draft_text(draft, name, text);
  else
    add_offset(draft, name, is_shared(draft, old->cu) ? DW_FORM_GNU_strp_alt : DW_FORM_strp,
               (uintptr_t)text - (uintptr_t)dwarf_getstring(dwarf_cu_getdwarf(old->cu), 0, NULL));
  return true;
}

// The value of a form that leads into another file.
static bool carry_unread(struct draft *draft, unsigned name, const Dwarf_Attribute *old) {
  const struct dwarf_sections *sections = draft->annex->unit.sections;
  uint8_t size;
  if (dwarf_cu_info(old->cu, NULL, NULL, NULL, NULL, NULL, NULL, &size))
    return false;
  struct cursor value = dwarf_cursor(
      sections, DWARF_INFO, (uintptr_t)old->valp - (uintptr_t)sections->old[DWARF_INFO].data);
  if (old->form == DW_FORM_ref_sup4 || old->form == DW_FORM_ref_sig8) {
    struct bytes bytes =
        cursor_bytes(&value, old->form == DW_FORM_ref_sup4 ? sizeof(uint32_t) : sizeof(uint64_t));
    if (!value.failed)
      buffer_append(draft_attribute(draft, name, old->form), bytes.data, bytes.size);
  } else {
    uint64_t offset = cursor_integer(&value, size);
    if (!value.failed)
      add_offset(draft, name, old->form, offset);
  }
  return !value.failed;
}

bool draft_carry(struct draft *draft, unsigned name, Dwarf_Attribute *old) {
  Dwarf_Die target;
  switch (old->form) {
  case DW_FORM_GNU_ref_alt:
  case DW_FORM_GNU_strp_alt:
  case DW_FORM_ref_sup4:
  case DW_FORM_strp_sup:
  case DW_FORM_ref_sig8:
    return carry_unread(draft, name, old);
  default:
    if (!origin_follow(draft->annex->unit.sections, old, &target))
      return carry_string(draft, name, old);
    draft_entry(draft, name, &target);
    return true;
  }
}

bool draft_inherit(struct draft *draft, Dwarf_Die *old, unsigned name) {
  Dwarf_Attribute attribute;
  return origin_attribute(draft->annex->unit.sections, old, name, &attribute) &&
         draft_carry(draft, name, &attribute);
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

void draft_file(struct draft *draft, const struct unit *unit, Dwarf_Die *old, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word file;
  if (!dwarf_formudata(dwarf_attr(old, name, &attribute), &file))
    draft_number(draft, name, annex_file(draft->annex, unit, (uint32_t)file));
}

uint64_t draft_finish(struct draft *draft) {
  struct unit *unit = &draft->annex->unit;
  struct buffer *info = &unit->added[DWARF_INFO];
  buffer_integer(&draft->abbreviation, 0, 2);
  buffer_uleb(info, abbreviation_add(unit, buffer_bytes(&draft->abbreviation)));
  if (draft->origin)
    vector_push(unit->arena, &draft->annex->signpost_uses, {info->size, draft->origin});
  buffer_append(info, draft->values.data, draft->values.size);
  return unit->offset + info->size;
}

void end_children(struct annex *annex) {
  buffer_integer(&annex->unit.added[DWARF_INFO], 0, 1);
}
