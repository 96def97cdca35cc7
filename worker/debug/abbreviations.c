#include "worker/debug/unit.h"

bool abbreviation_derive(const struct unit *unit, Dwarf_Die *entry, struct bytes added,
                         unsigned dropped, unsigned dropped_too, struct buffer *body) {
  buffer_uleb(body, (uint64_t)dwarf_tag(entry));
  buffer_integer(body, dwarf_abbrevhaschildren(entry->abbrev) > 0, 1);
  buffer_append(body, added.data, added.size);
  bool is_direct = true;
  unsigned name, form;
  Dwarf_Sword constant;
  for (size_t i = 0; !dwarf_getabbrevattr_data(entry->abbrev, i, &name, &form, &constant, NULL);
       i++) {
    is_direct &= form != DW_FORM_indirect;
    if (name == dropped || name == dropped_too)
      continue;
    // Before DWARF 5 a callee is an abstract origin, which llvm-dwarfdump does not allow to be a
    // label.
    buffer_uleb(body, names_callee(entry, name) ? DW_AT_call_origin : name);
    buffer_uleb(body, widens_to_section(unit, entry, name, form) ? DW_FORM_ref_addr : form);
    if (form == DW_FORM_implicit_const)
      buffer_sleb(body, constant);
  }
  buffer_integer(body, 0, 2);
  return is_direct;
}

static struct abbreviation *find_used(struct unit *unit, uint64_t code) {
  return vector_find(&unit->abbreviations, code);
}

void abbreviation_note_use(struct unit *unit, Dwarf_Die *entry) {
  uint64_t code = dwarf_getabbrevcode(entry->abbrev);
  if (find_used(unit, code))
    return;
  struct buffer body = {.arena = unit->arena};
  abbreviation_derive(unit, entry, (struct bytes){0}, 0, 0, &body);
  size_t index = vector_lower_bound(&unit->abbreviations, code);
  vector_reserve(unit->arena, &unit->abbreviations, 1);
  struct abbreviation *place = &unit->abbreviations.items[index];
  memmove(place + 1, place, (unit->abbreviations.count++ - index) * sizeof *place);
  *place = (struct abbreviation){code, buffer_bytes(&body)};
}

static uint64_t next_free_code(struct unit *unit) {
  while (find_used(unit, unit->last_added_code + 1))
    unit->last_added_code++;
  return unit->last_added_code + 1;
}

static size_t size_of_code(uint64_t code) {
  size_t size = 0;
  for (; code; code >>= ULEB_BITS)
    size++;
  return size;
}

size_t abbreviation_code_size(struct unit *unit) {
  return size_of_code(next_free_code(unit));
}

// A shorter code cannot be padded to serve: LLVM looks for the attributes after its shortest form.
uint64_t abbreviation_add(struct unit *unit, struct bytes body) {
  size_t size = abbreviation_code_size(unit);
  vector_each (added, &unit->added_abbreviations) {
    if (size_of_code(added->code) == size && bytes_equal(added->body, body))
      return added->code;
  }
  unit->last_added_code = next_free_code(unit);
  vector_push(unit->arena, &unit->added_abbreviations,
              (struct abbreviation){unit->last_added_code, body});
  return unit->last_added_code;
}

void abbreviation_replace(struct unit *unit, uint64_t code, struct bytes body) {
  find_used(unit, code)->body = body;
}

// The unit's header names the table after its length and version, and in DWARF 5 two more bytes.
static uint64_t table_field(const struct unit *unit) {
  size_t length_size = unit->offset_size == sizeof(uint64_t) ? 12 : 4;
  size_t before = unit->version >= FIRST_VERSION_WITH_LIST_TABLES ? 4 : 2;
  return unit->offset + length_size + before;
}

void abbreviations_write(struct unit *unit) {
  struct buffer *out = &unit->added[DWARF_ABBREV];
  vector_push(unit->results, &unit->references,
              {table_field(unit), unit->offset_size, DWARF_ABBREV, 0});
  vector_append(unit->arena, &unit->abbreviations, unit->added_abbreviations.items,
                unit->added_abbreviations.count);
  vector_sort(&unit->abbreviations);
  vector_each (abbreviation, &unit->abbreviations) {
    buffer_uleb(out, abbreviation->code);
    buffer_append(out, abbreviation->body.data, abbreviation->body.size);
  }
  buffer_integer(out, 0, 1);
}
