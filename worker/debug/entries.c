// Updating the entries of a unit in place: their ranges, their addresses and their location lists.
#include "worker/debug/annex.h"

// Only these tags can have what this file changes, and most entries describe types.
static bool may_refer_to_code(int tag) {
  switch (tag) {
  case DW_TAG_compile_unit:
  case DW_TAG_skeleton_unit:
  case DW_TAG_partial_unit:
  case DW_TAG_module:
  case DW_TAG_subprogram:
  case DW_TAG_entry_point:
  case DW_TAG_inlined_subroutine:
  case DW_TAG_lexical_block:
  case DW_TAG_try_block:
  case DW_TAG_catch_block:
  case DW_TAG_with_stmt:
  case DW_TAG_label:
  case DW_TAG_variable:
  case DW_TAG_constant:
  case DW_TAG_formal_parameter:
  case DW_TAG_string_type:
  case DW_TAG_call_site:
  case DW_TAG_GNU_call_site:
    return true;
  default:
    return false;
  }
}

bool ranges_read(struct unit *unit, Dwarf_Die *entry, range_vector *ranges) {
  Dwarf_Addr base, start, end;
  ptrdiff_t next = 0;
  while ((next = dwarf_ranges(entry, next, &base, &start, &end)) > 0)
    if (start >= unit->translation->first_code && start < end && end <= INT64_MAX)
      vector_push(unit->arena, ranges, (struct range){start, end});
  return !next || fail_in_libdw(unit);
}

bool ranges_touch_copies(const struct unit *unit, const range_vector *ranges) {
  vector_each (range, ranges) {
    if (translation_touches(unit->translation, *range))
      return true;
  }
  return false;
}

static bool collect_entry(struct unit *unit, Dwarf_Die *entry) {
  int tag = dwarf_tag(entry);
  if (tag <= 0)
    return fail_in_libdw(unit);
  if (dwarf_dieoffset(entry) <= unit->last_entry)
    return fail(unit->error, "a DW_AT_sibling leads into its own entry's children");
  unit->last_entry = dwarf_dieoffset(entry);
  abbreviation_note_use(unit, entry);
  if (!may_refer_to_code(tag)) {
    if (!unit->inert_entry && !dwarf_hasattr(entry, DW_AT_declaration))
      unit->inert_entry = dwarf_cuoffset(entry);
    return true;
  }
  if (is_call_site(entry) ||
      (!dwarf_hasattr(entry, DW_AT_ranges) && !dwarf_hasattr(entry, DW_AT_high_pc))) {
    vector_push(unit->arena, &unit->others, *entry);
    return true;
  }
  struct scope scope = {.entry = *entry};
  if (!ranges_read(unit, entry, &scope.ranges))
    return false;
  vector_push(unit->arena, &unit->scopes, scope);
  return true;
}

static bool collect_tree(struct unit *unit, Dwarf_Die *entry, unsigned depth) {
  if (depth > DEEPEST_NESTING)
    return fail(unit->error, "entries are nested more than %d deep", DEEPEST_NESTING);
  if (!collect_entry(unit, entry))
    return false;
  Dwarf_Die child;
  int status = dwarf_child(entry, &child);
  for (; !status; status = dwarf_siblingof(&child, &child))
    if (!collect_tree(unit, &child, depth + 1))
      return false;
  return status > 0 || fail_in_libdw(unit);
}

bool entries_collect(struct unit *unit) {
  return collect_tree(unit, &unit->root, 0);
}

// An index leads to a slot of .debug_addr, which other entries may share. Those that lie inside a
// copied function are all rewritten without indices. But a function's start may be the base of the
// whole unit, so its slot is left alone.
static bool write_address(struct unit *unit, const Dwarf_Attribute *attribute, uint64_t old,
                          uint64_t address) {
  if (attribute->form == DW_FORM_addr)
    return attribute_write(unit, attribute, address);
  uint64_t index;
  size_t size;
  if (old == unit->base || vector_find(&unit->translation->map->functions, old) ||
      !attribute_read(unit, attribute, &index, &size))
    return true;
  struct cursor slot =
      dwarf_cursor(unit->sections, DWARF_ADDR, unit->address_base + index * ADDRESS_SIZE);
  if (cursor_left(&slot) >= ADDRESS_SIZE)
    vector_push(unit->results, &unit->moved_addresses, {slot.offset, address});
  return true;
}

// An entry has room for one address, so it gets that of the copy, which is what runs.
static bool move_address(struct unit *unit, Dwarf_Die *entry, unsigned name, bool follows_call) {
  Dwarf_Attribute attribute;
  Dwarf_Addr old;
  if (!dwarf_attr(entry, name, &attribute) || dwarf_formaddr(&attribute, &old))
    return true;
  const struct translation *translation = unit->translation;
  uint64_t address = 0;
  if (follows_call && translation_touches(translation, (struct range){old - 1, old}))
    address = translation_return(translation, old);
  else if (!follows_call && translation_touches(translation, (struct range){old, old}))
    address = translation_entry(translation, (struct range){old, old + 1});
  return !address || write_address(unit, &attribute, old, address);
}

static bool update_location_lists(struct unit *unit, Dwarf_Die *entry) {
  static const unsigned names[] = {DW_AT_location, DW_AT_frame_base, DW_AT_static_link,
                                   DW_AT_string_length, DW_AT_return_addr};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    Dwarf_Attribute attribute;
    if (dwarf_hasattr(entry, names[i]) && dwarf_attr(entry, names[i], &attribute) &&
        !location_list_update(unit, entry, &attribute))
      return false;
  }
  return true;
}

static bool update_other(struct unit *unit, Dwarf_Die *entry) {
  if (is_call_site(entry))
    return callee_update(unit, entry) && move_address(unit, entry, DW_AT_call_pc, false) &&
           move_address(unit, entry, DW_AT_call_return_pc, true) &&
           move_address(unit, entry, DW_AT_low_pc, true);
  bool is_point = dwarf_tag(entry) == DW_TAG_label || dwarf_tag(entry) == DW_TAG_entry_point;
  return (!is_point || move_address(unit, entry, DW_AT_low_pc, false)) &&
         update_location_lists(unit, entry);
}

bool needs_prologue(Dwarf_Die *function) {
  Dwarf_Die child;
  int status = dwarf_child(function, &child);
  while (!status && dwarf_tag(&child) != DW_TAG_formal_parameter)
    status = dwarf_siblingof(&child, &child);
  Dwarf_Attribute location;
  Dwarf_Block expression;
  return !status && dwarf_attr(&child, DW_AT_location, &location) &&
         !dwarf_formblock(&location, &expression) && expression.length &&
         expression.data[0] == DW_OP_fbreg;
}

// `step` stops in a gate, where such parameters would show what the stack happens to hold.
static void leave_out_gate(const struct unit *unit, const struct scope *scope,
                           range_vector *copies) {
  const struct mapped_function *function =
      vector_find(&unit->translation->map->functions, scope->ranges.items[0].start);
  struct range *first = function ? vector_find(copies, function->pieces[PIECE_HOT].address) : NULL;
  if (first)
    first->start = piece_past_gate(function).address;
}

range_vector copies_of(struct unit *unit, const range_vector *old) {
  stand_in_vector all = {0};
  vector_each (range, old) {
    translation_find(unit->translation, *range, unit->arena, &unit->stand_ins);
    vector_append(unit->arena, &all, unit->stand_ins.items, unit->stand_ins.count);
  }
  vector_sort(&all);
  range_vector copies = {0};
  ranges_of_stand_ins(&all, unit->arena, &copies);
  return copies;
}

// gcc gives some sibling blocks the very same range, which llvm-dwarfdump allows. They must stay
// the same, so the copies of different ranges are not joined.
static range_vector separate_copies_of(struct unit *unit, const range_vector *old) {
  range_vector copies = {0};
  vector_each (range, old) {
    translation_find(unit->translation, *range, unit->arena, &unit->stand_ins);
    ranges_of_stand_ins(&unit->stand_ins, unit->arena, &copies);
  }
  return copies;
}

// Debuggers take the start of the first range for the entry, so that must be the copy's.
static range_vector old_and_new_ranges(struct unit *unit, const range_vector *old,
                                       const range_vector *copies, uint64_t entry) {
  range_vector all = {0};
  vector_each (copy, copies) {
    if (copy->start <= entry && entry < copy->end)
      vector_push(unit->arena, &all, (struct range){entry, copy->end});
  }
  vector_append(unit->arena, &all, old->items, old->count);
  vector_each (copy, copies) {
    struct range rest = *copy;
    if (rest.start <= entry && entry < rest.end)
      rest.end = entry;
    if (rest.start < rest.end)
      vector_push(unit->arena, &all, rest);
  }
  return all;
}

static void add_to_address_index(struct unit *unit, const range_vector *ranges) {
  vector_each (range, ranges) {
    buffer_integer(&unit->new_ranges, range->start, ADDRESS_SIZE);
    buffer_integer(&unit->new_ranges, range->end - range->start, ADDRESS_SIZE);
  }
}

// gcc gives an empty range to an inlined call that has no instruction of its own. gdb 13 passes
// over those, but gdb 18 stops there. Returns whether any has a copy.
static bool add_empty_ranges(struct unit *unit, Dwarf_Die *entry, range_vector *ranges) {
  if (dwarf_tag(entry) != DW_TAG_inlined_subroutine)
    return false;
  size_t count = ranges->count;
  Dwarf_Addr base, start, end;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;) {
    uint64_t copy = start == end && start >= unit->translation->first_code
                        ? translation_first(unit->translation, (struct range){start, start + 1})
                        : 0;
    if (copy)
      vector_push(unit->arena, ranges, (struct range){copy, copy});
  }
  return ranges->count > count;
}

range_vector scope_ranges(struct unit *unit, struct scope *scope, const range_vector *kept) {
  int tag = dwarf_tag(&scope->entry);
  bool is_block = tag == DW_TAG_lexical_block;
  range_vector copies =
      is_block ? separate_copies_of(unit, &scope->ranges) : copies_of(unit, &scope->ranges);
  uint64_t start = 0;
  if (!is_block && scope->ranges.count)
    start = translation_entry(unit->translation, scope->ranges.items[0]);
  if (start && tag == DW_TAG_subprogram && needs_prologue(&scope->entry))
    leave_out_gate(unit, scope, &copies);
  if (tag == DW_TAG_subprogram)
    copies = ranges_cut_at_landings(unit->translation, &copies, unit->arena);
  range_vector all = old_and_new_ranges(unit, kept, &copies, start);
  add_empty_ranges(unit, &scope->entry, &all);
  return all;
}

// The entries of functions that the linker has dropped stay as they are, and lie within these.
static void add_discarded_ranges(struct unit *unit, range_vector *ranges) {
  Dwarf_Addr base, start, end;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&unit->root, next, &base, &start, &end)) > 0;)
    if (start < end && start < unit->translation->first_code)
      vector_push(unit->arena, ranges, (struct range){start, end});
}

static range_vector root_ranges(struct unit *unit, const range_vector *old) {
  range_vector kept = ranges_outside_annex(unit, old);
  range_vector copies = copies_of(unit, &kept);
  range_vector all = old_and_new_ranges(unit, &kept, &copies, 0);
  add_to_address_index(unit, unit->annexed.count ? &all : &copies);
  add_discarded_ranges(unit, &all);
  return all;
}

static bool update_scope(struct unit *unit, struct scope *scope) {
  Dwarf_Die *entry = &scope->entry;
  Dwarf_Attribute list;
  bool has_list = dwarf_attr(entry, DW_AT_ranges, &list) && !dwarf_hasattr(entry, DW_AT_high_pc);
  if (!update_location_lists(unit, entry) || !move_address(unit, entry, DW_AT_entry_pc, false))
    return false;
  uint64_t start = scope->ranges.count ? scope->ranges.items[0].start : 0;
  bool is_root = entry->addr == unit->root.addr;
  bool is_gone = !is_root && is_annexed(unit, start);
  // lldb lets the ranges of an origin override those of the entry that refers to it, even if empty.
  if (is_gone && strip_entry(unit, entry))
    return true;
  if (!is_gone && !ranges_touch_copies(unit, &scope->ranges) && !(has_list && unit->loses_base) &&
      !add_empty_ranges(unit, entry, &(range_vector){0}))
    return true;
  range_vector all = {0};
  if (!is_gone)
    all = is_root ? root_ranges(unit, &scope->ranges) : scope_ranges(unit, scope, &scope->ranges);
  uint64_t offset = range_list_write(unit, &all);
  if (has_list)
    return list_aim(unit, &unit->range_lists, &list, offset);
  unit->cramped_entries +=
      !reshape_entry(unit, entry, offset, all.count ? all.items[0].start : start);
  return true;
}

bool entries_update(struct unit *unit) {
  // The root comes first, since it settles whether the unit keeps its base address.
  vector_each (scope, &unit->scopes) {
    if (!update_scope(unit, scope))
      return false;
  }
  // Call sites come last, since they matter more than a label that shares their address's slot.
  for (int calls = 0; calls <= 1; calls++)
    vector_each (entry, &unit->others) {
      if (is_call_site(entry) == calls && !update_other(unit, entry))
        return false;
    }
  return true;
}
