// Where an entry gets its name from: the entries that it refers to, and the namespaces and classes
// around those. libdw would search this machine for a `dwz` file, so references into one are only
// followed if the sections have it.
#pragma once

#include "common/base/table.h"
#include "worker/debug/sections.h"

typedef VECTOR(Dwarf_Die) entry_vector;

// A namespace or a class, or a function around one.
struct holder {
  uint64_t start;
  uint64_t last; // The offset of its last descendant.
  size_t outer;  // Its own holder, or NO_INDEX.
};

// libdw knows no entry's parent, so each unit that is asked about is gone through once.
struct unit_outline {
  VECTOR(struct holder) holders;
  entry_vector privates; // Static variables and `using` lines, outside functions and classes.
};

struct unit_outlines {
  const struct dwarf_sections *sections;
  struct arena arena;
  VECTOR(const struct unit_outline *) made;
  struct table by_unit; // One more than the index in `made`.
};

bool is_class(Dwarf_Die *entry);

// False if the attribute is absent, or leads where nothing can be read.
bool origin_follow(const struct dwarf_sections *sections, Dwarf_Attribute *attribute,
                   Dwarf_Die *target);
// The entry's attribute, or else that of its origin or specification.
bool origin_attribute(const struct dwarf_sections *sections, Dwarf_Die *entry, unsigned name,
                      Dwarf_Attribute *attribute);
// The value of such an attribute, or NULL.
const char *origin_text(const struct dwarf_sections *sections, Dwarf_Die *entry, unsigned name);
// The reference at the end of that chain, or the first that cannot be followed. False if none.
bool origin_last_link(const struct dwarf_sections *sections, Dwarf_Die *entry,
                      Dwarf_Attribute *link);
// The entry at the end of that chain.
bool origin_declaration(const struct dwarf_sections *sections, Dwarf_Die *entry,
                        Dwarf_Die *declaration);

const struct unit_outline *unit_outline_of(struct unit_outlines *outlines, Dwarf_Die *entry);
// The namespace or class in which the entry is declared. False if it is directly in none.
bool find_holder(struct unit_outlines *outlines, Dwarf_Die *entry, Dwarf_Die *holder);
void unit_outlines_free(struct unit_outlines *outlines);
