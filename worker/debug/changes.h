// Units are updated apart from one another, on any worker, so none knows where in a section its
// additions will lie. Each only lists its changes. join.c makes them, in the order of the units,
// and so the result is the same however the units were divided.
#pragma once

#include "worker/debug/sections.h"

enum change_kind {
  CHANGE_OVERWRITE,  // The key is an offset in the section.
  CHANGE_ADD,        // The key names the addition. Of several with one key, the first is made.
  CHANGE_REFERENCES, // The content is an array of struct dwarf_reference.
  CHANGE_GAPS,       // The content is a struct dwarf_gaps.
};

struct change {
  enum change_kind kind;
  enum dwarf_section section;
  uint64_t key;
  struct bytes content;
};
typedef VECTOR(struct change) change_vector;

// A field of .debug_info that is to hold the offset of a place in an addition.
struct dwarf_reference {
  uint64_t field;
  uint32_t size;
  enum dwarf_section section;
  uint32_t key;
  uint32_t offset;
};

// What was left describing the old code alone.
struct dwarf_gaps {
  uint64_t entries;     // Had no room for a list of ranges.
  uint64_t split_units; // Have their entries in .dwo files. Their lines are updated.
};

void change_write(struct buffer *list, struct change change);
// Appends the changes of a list, which they go on pointing into. Each content is aligned to 8.
bool changes_read(struct bytes list, struct arena *arena, change_vector *changes,
                  struct error *error);
