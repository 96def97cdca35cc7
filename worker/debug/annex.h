// Describing inlined calls. They must be children of their caller's entry, and no old entry may
// change its offset. So such callers move, with all their code, to a new unit at the end of
// .debug_info: the annex of their own. Their old entries have no code then, but still give the new
// ones their names and types.
//
// It would not do to move the inlined stretches alone. gdb tells frames by their function's entry,
// and `next` would take each stretch for another frame.
#pragma once

#include "common/elf/symbols.h"
#include "worker/debug/origins.h"
#include "worker/debug/unit.h"

enum {
  OUTERMOST_PLACE = 0, // The signpost that stands for the annex's root.
};

// A file of another unit's line program.
struct borrowed_file {
  uint64_t unit;
  uint32_t old;
  uint32_t new;
};

// A new entry in the making.
struct draft {
  struct annex *annex;
  struct buffer abbreviation;
  struct buffer values;
  uint32_t origin; // The signpost that its first attribute names, if any.
};

// An entry that is written once, after all functions. See signposts.c.
struct signpost {
  struct draft draft;
  index_vector inner;
  uint64_t offset; // In the unit, once it is written.
};

struct signpost_use {
  uint64_t offset; // Of a DW_FORM_ref4, in the unit.
  uint32_t signpost;
};

struct annex {
  struct unit unit;
  struct unit *home;
  const unit_vector *units;
  const struct buffer *new; // The sections, at whose ends its additions will lie.
  struct line_program lines;
  struct unit_outlines *outlines;
  const symbol_vector *symbols; // Of functions, sorted.
  bool is_cplusplus;
  VECTOR(struct signpost) signposts;
  struct table known_signposts;
  VECTOR(struct signpost_use) signpost_uses;
  address_vector lenders; // The offsets of the other units whose functions it has inlined.
  VECTOR(struct borrowed_file) borrowed_files;
  uint64_t types;    // Where its base types start in the unit.
  uint64_t function; // The offset of the old entry of the caller at hand.
  uint64_t *placed;  // For each instance, the last such function that it was given to.
};

// The old entries that new ones are made from.
struct annex_source {
  struct unit unit; // For a callee, with the instance's translation.
  bool is_callee;
};

// annex.c

// Fills `annexed` and `annexed_code`, from the unit's scopes.
void annex_choose(struct unit *unit);
bool is_annexed(const struct unit *unit, uint64_t address);
range_vector ranges_outside_annex(struct unit *unit, const range_vector *ranges);
// Appends the annexes to the new sections, once all units are joined.
bool annexes_write(const unit_vector *units, const struct image *source,
                   struct buffer new[DWARF_SECTION_COUNT], struct error *error);

// annex_lines.c

// Keeps the program's header in the unit's `lines`, and moves the rows of annexed code there.
void annex_take_lines(struct unit *unit, struct line_program *program);
// The annex's number for a file of any unit.
uint32_t annex_file(struct annex *annex, const struct unit *unit, uint32_t file);
void annex_add_rows(struct annex *annex, const struct unit *unit, const line_row_vector *rows);

// annex_entries.c

struct annex_source annex_source_for(const struct annex *annex, const struct unit *unit);
// Appends the entry for an annexed function or for something in it, with its children.
bool annex_add_tree(struct annex *annex, struct annex_source *source, Dwarf_Die *old,
                    unsigned depth);
// Repeats what gdb would look for only in the unit at hand.
bool annex_add_privates(struct annex *annex, struct annex_source *source);

// signposts.c

void signposts_begin(struct annex *annex);
// Puts the draft into the namespaces and classes of the old entry, and returns its index.
uint32_t signpost_add(struct draft *draft, Dwarf_Die *old);
// `symbol` serves if the entry has no linkage name, and may be NULL.
void add_linkage_name(struct draft *draft, Dwarf_Die *old, const char *symbol);
// It can also be the abstract origin of the function's inlined calls.
uint32_t signpost_for_function(struct annex *annex, const struct unit *unit, Dwarf_Die *old,
                               const char *symbol, bool is_inlined);
// Ends the root's children.
void signposts_write(struct annex *annex);

// annex_expressions.c

// Appends the base types that expressions may refer to.
void annex_add_types(struct annex *annex);
// An expression that means in the annex what the old one did. Empty if there is none.
struct bytes annex_expression(struct annex *annex, const struct annex_source *source,
                              struct bytes old);

// draft.c

struct draft draft_begin(struct annex *annex, int tag, bool has_children);
// Adds an attribute. The caller appends its value to the buffer that is returned.
struct buffer *draft_attribute(struct draft *draft, unsigned name, unsigned form);
void draft_number(struct draft *draft, unsigned name, uint64_t number);
void draft_address(struct draft *draft, unsigned name, uint64_t address);
// `offset` is in .debug_info.
void draft_reference(struct draft *draft, unsigned name, uint64_t offset);
// `offset` is in the annex's addition to the section.
void draft_offset(struct draft *draft, unsigned name, enum dwarf_section section, uint64_t offset);
void draft_entry(struct draft *draft, unsigned name, Dwarf_Die *old);
void draft_text(struct draft *draft, unsigned name, const char *text);
// Must come before any other attribute.
void draft_origin(struct draft *draft, uint32_t signpost);
// Gives it the value of a string or a reference, from any unit. False if it cannot.
bool draft_carry(struct draft *draft, unsigned name, Dwarf_Attribute *old);
// The same for an attribute that the entry has, or gets from its origins.
bool draft_inherit(struct draft *draft, Dwarf_Die *old, unsigned name);
// Gives the draft an attribute of an old entry, if that has it. False if it has not.
bool draft_copy(struct draft *draft, const struct unit *unit, Dwarf_Die *old, unsigned name);
// The same for the number of a file.
void draft_file(struct draft *draft, const struct unit *unit, Dwarf_Die *old, unsigned name);
// Returns where its values end in .debug_info.
uint64_t draft_finish(struct draft *draft);
void end_children(struct annex *annex);
