// One compilation unit of .debug_info while it is being updated.
//
// No entry changes its offset or its size. So every reference to one stays right, wherever it is
// kept: in expressions, in name indexes, in other units. What grows (line programs, lists and
// abbreviations) is added to its section, and the entry is aimed at the new version.
//
// Units are updated side by side, so none knows where its additions will lie. join.c places them
// afterwards, in the order of the units, and so the result is the same with any number of threads.
#pragma once

#include <dwarf.h>

#include "worker/debug/sections.h"
#include "worker/debug/translation.h"

enum {
  ADDRESS_SIZE = 8,
  DEEPEST_NESTING = 1000, // Of entries.
  ULEB_BITS = 7,
  ULEB_MORE = 1 << ULEB_BITS,
  FIRST_VERSION_WITH_LIST_TABLES = 5,
};

// A unit's part of the section of range lists, or of location lists.
struct list_table {
  enum dwarf_section section;
  size_t start;      // For end_table(). Zero before DWARF 5, which has no headers.
  uint64_t old_base; // Of the table of offsets, if the unit has one.
  uint64_t new_base;
};

// An entry that covers code, and where that was in the input.
struct scope {
  Dwarf_Die entry;
  range_vector ranges;
};
typedef VECTOR(struct scope) scope_vector;

struct location {
  struct range range;
  struct bytes expression;
  bool is_default;
};
typedef VECTOR(struct location) location_vector;

// The place in the source of a call that was inlined.
struct call_line {
  uint64_t call; // As in an instance.
  struct line_row row;
};

struct abbreviation {
  uint64_t code;
  struct bytes body; // All that follows the code.
};

// A field of .debug_info that is to hold the offset of a place in the unit's addition to a section.
struct reference_field {
  uint64_t offset;
  uint32_t size;
  enum dwarf_section section;
  uint64_t target;
};

// One that is to hold the offset of a function's label. See callees.c.
struct label_field {
  struct reference_field field;
  size_t function; // Its index in the map.
  uint64_t entry;
};

// A new value for a slot of .debug_addr.
struct moved_address {
  uint64_t slot;
  uint64_t address;
};

struct unit {
  uint64_t offset; // In .debug_info.
  uint64_t size;
  const struct dwarf_sections *sections;
  const struct translation *translation;
  uint64_t root_offset;
  Dwarf_Die root;
  uint16_t version;
  uint8_t offset_size;
  bool is_skeleton;
  bool is_annex;         // It is new, and has no old entries. See annex.h.
  uint64_t base;         // The address from which its old lists count.
  uint64_t address_base; // Its offset in .debug_addr.

  // Of all units with its line table, the first that has copies. That one makes the new version.
  const struct unit *line_owner;
  bool shares_lines;
  uint8_t *new_info; // A copy of all of .debug_info, in which it changes its own bytes.

  // What its update leaves for the end, in `lasting`.
  struct arena *lasting;
  VECTOR(struct label_field) labels;
  struct buffer new_ranges;            // Of the root, as pairs for .debug_aranges.
  uint64_t cramped_entries;            // Those that had no room for DW_AT_ranges.
  address_vector annexed;              // The offsets of the functions that move to its annex...
  range_vector annexed_code;           // ...and their code, old and new. Sorted.
  VECTOR(struct call_line) call_lines; // By call.
  struct line_program lines;           // With the annex's rows. Only if it has a part in inlining.

  // What it leaves for unit_join(), in `results`.
  struct arena *results;
  struct buffer added[DWARF_SECTION_COUNT]; // Offsets in lists.c count from their starts.
  uint64_t starts[DWARF_SECTION_COUNT];     // Of those, once they are placed.
  VECTOR(struct reference_field) references;
  VECTOR(struct moved_address) moved_addresses;
  struct bytes old_rows; // Of the line program, if they are to be blanked.

  // The rest serves during its update only.
  struct arena *arena;
  struct error *error;
  bool loses_base;          // So all its lists must be written anew.
  scope_vector scopes;      // Parents before their children; the root is first.
  VECTOR(Dwarf_Die) others; // Entries without ranges, that may hold an address or a list.
  VECTOR(struct abbreviation) abbreviations; // Those in use, by code.
  VECTOR(struct abbreviation) added_abbreviations;
  uint64_t last_added_code;
  uint64_t inert_entry; // The first that cannot refer to code, from the unit's start.
  uint64_t last_entry;  // The offset of the last one collected.

  struct list_table range_lists;
  struct list_table location_lists;
  stand_in_vector stand_ins; // Scratch room.
};
typedef VECTOR(struct unit) unit_vector;

// attributes.c: the stored value of an attribute, without following indices or offsets.

static inline bool is_reference_in_file(unsigned form) {
  return form >= DW_FORM_ref_addr && form <= DW_FORM_ref_udata;
}

// The size of the value, if its form is that of an address, a constant, an offset or an index.
bool attribute_read(const struct unit *unit, const Dwarf_Attribute *attribute, uint64_t *value,
                    size_t *size);
// Zero if the entry lacks the attribute.
uint64_t attribute_value(const struct unit *unit, Dwarf_Die *entry, unsigned name);
// The stored value of a string, a flag, a reference to another file or any of the above.
bool attribute_bytes(const struct unit *unit, const Dwarf_Attribute *attribute,
                     struct bytes *value);
// Fails if the value does not fit the attribute's fixed size.
bool attribute_write(struct unit *unit, const Dwarf_Attribute *attribute, uint64_t value);
// Fails if the attribute cannot even hold the least offset that `target` may come to.
bool attribute_field(struct unit *unit, const Dwarf_Attribute *attribute,
                     enum dwarf_section section, uint64_t target, struct reference_field *field);
// Makes the attribute refer to the place at `target` in the unit's addition to `section`.
bool attribute_aim(struct unit *unit, const Dwarf_Attribute *attribute, enum dwarf_section section,
                   uint64_t target);
// Sets a field of the new .debug_info, now that it is known where the addition starts.
bool field_fill(uint8_t *info, struct reference_field field, uint64_t start, struct error *error);
// Where a pointer of libdw's is in `new_info`.
uint8_t *new_info_at(const struct unit *unit, const void *old);
// LEB128 allows a number to be longer than it need be.
void append_padded_uleb(struct buffer *out, uint64_t value, size_t size);
bool fail_in_libdw(struct unit *unit);

// abbreviations.c: the unit's own table, which holds only what it uses, to keep codes short.

void abbreviation_note_use(struct unit *unit, Dwarf_Die *entry);
// Appends the body of the entry's abbreviation, with `added` (pairs of name and form) put first
// and two attributes left out. False if it uses DW_FORM_indirect.
bool abbreviation_derive(const struct unit *unit, Dwarf_Die *entry, struct bytes added,
                         unsigned dropped, unsigned dropped_too, struct buffer *body);
// The size of the code that abbreviation_add() would give next.
size_t abbreviation_code_size(struct unit *unit);
uint64_t abbreviation_add(struct unit *unit, struct bytes body);
void abbreviation_replace(struct unit *unit, uint64_t code, struct bytes body);
void abbreviations_write(struct unit *unit);

// lists.c

bool lists_begin(struct unit *unit);
void lists_end(struct unit *unit);
// Appends a range list, and returns its offset.
uint64_t range_list_write(struct unit *unit, const range_vector *ranges);
// Aims an attribute that holds the offset or the index of a list at the list at `offset`.
bool list_aim(struct unit *unit, const struct list_table *table, const Dwarf_Attribute *attribute,
              uint64_t offset);
// Reads an index, and gives its address in .debug_addr.
uint64_t read_indexed_address(const struct unit *unit, struct cursor *cursor);
bool names_list(const struct unit *unit, unsigned form);
bool locations_read(struct unit *unit, const Dwarf_Attribute *attribute,
                    location_vector *locations);
// Appends the locations that hold in the copies of an old one's code. `ranges` is scratch room.
void location_add_copies(struct unit *unit, struct location old, range_vector *ranges,
                         location_vector *locations);
// Appends a location list, and returns its offset.
uint64_t locations_write(struct unit *unit, const location_vector *locations);
// Makes the location list that the attribute names, if it names one, cover the copies.
bool location_list_update(struct unit *unit, Dwarf_Die *entry, const Dwarf_Attribute *attribute);

// entries.c

bool ranges_read(struct unit *unit, Dwarf_Die *entry, range_vector *ranges);
bool ranges_touch_copies(const struct unit *unit, const range_vector *ranges);
// Whether a function's parameters lie in its frame, as they do without optimization.
bool needs_prologue(Dwarf_Die *function);
// Fills `scopes`, `others` and `abbreviations`.
bool entries_collect(struct unit *unit);
bool entries_update(struct unit *unit);
// Sorted by address.
range_vector copies_of(struct unit *unit, const range_vector *old);
// All that a scope below the root now covers, with its entry first: its copies, and `kept`.
range_vector scope_ranges(struct unit *unit, struct scope *scope, const range_vector *kept);

// callees.c

bool is_call_site(Dwarf_Die *entry);
bool names_callee(Dwarf_Die *entry, unsigned name);
// Whether the attribute becomes a DW_FORM_ref_addr of the same size.
bool widens_to_section(const struct unit *unit, Dwarf_Die *entry, unsigned name, unsigned form);
// If the function with these ranges has a copy, returns a field to fill in that will name its
// label.
struct reference_field *callee_label(struct unit *unit, const range_vector *ranges);
bool callee_update(struct unit *unit, Dwarf_Die *site);
// Appends a unit with the labels that the others need to the new sections, and aims them at it.
bool callee_labels_write(const unit_vector *units, struct buffer new[DWARF_SECTION_COUNT],
                         struct error *error);

// reshape.c

// Replaces an entry's pair of addresses with the range list at `list`. Its other attributes move,
// so they must have been updated before. False if there is no room.
bool reshape_entry(struct unit *unit, Dwarf_Die *entry, uint64_t list, uint64_t entry_address);
// Likewise, but leaves the entry with neither addresses nor ranges.
bool strip_entry(struct unit *unit, Dwarf_Die *entry);

// line_copies.c

// Those whose callees the unit describes.
instance_vector instances_of_unit(const struct unit *unit);
// Adds to .debug_line a version of the program at `offset` that covers the copies. Makes the rows
// of those instances too, and sets aside what the annex needs.
bool lines_update(struct unit *unit, uint64_t offset);

// join.c: from what the updates have left to the new sections. Each starts as a copy of the old
// one, but for .debug_aranges.

// Appends a set to .debug_aranges.
void address_set_write(const struct unit *unit, const range_vector *ranges, struct buffer *out);
// Units must come in their order.
bool unit_join(struct unit *unit, struct buffer new[DWARF_SECTION_COUNT], struct error *error);
bool address_index_write(const unit_vector *units, const struct dwarf_sections *sections,
                         struct buffer *out, struct error *error);
