// The entries of an annex. Each mirrors an old one: it states where its code or its value is now,
// and refers to the old entry for the rest.
#include "worker/debug/annex.h"
#include "worker/debug/mangled.h"

struct annex_source annex_source_for(const struct annex *annex, const struct unit *unit) {
  struct annex_source source = {.unit = *unit};
  source.unit.arena = annex->unit.arena;
  source.unit.error = annex->unit.error;
  source.unit.stand_ins = (stand_in_vector){0};
  return source;
}

static bool add_location_list(struct draft *draft, struct annex_source *source,
                              const Dwarf_Attribute *attribute) {
  struct unit *unit = &draft->annex->unit;
  location_vector old = {0}, new = {0};
  if (!locations_read(&source->unit, attribute, &old))
    return false;
  range_vector scratch = {0};
  vector_each (location, &old) {
    location->expression = annex_expression(draft->annex, source, location->expression);
    if (!location->expression.size)
      continue;
    if (!source->is_callee)
      vector_push(unit->arena, &new, *location);
    location_add_copies(&source->unit, *location, &scratch, &new);
  }
  if (new.count)
    draft_offset(draft, attribute->code, unit->location_lists.section, locations_write(unit, &new));
  else
    buffer_uleb(draft_attribute(draft, attribute->code, DW_FORM_exprloc), 0);
  return true;
}

// Even an empty one is stated, or readers would take the old entry's.
static bool add_location(struct draft *draft, struct annex_source *source, Dwarf_Die *old,
                         unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Block block;
  if (!dwarf_attr(old, name, &attribute))
    return true;
  if (names_list(&source->unit, attribute.form))
    return add_location_list(draft, source, &attribute);
  if (dwarf_formblock(&attribute, &block))
    return fail_in_libdw(&source->unit);
  buffer_counted(draft_attribute(draft, name, DW_FORM_exprloc),
                 annex_expression(draft->annex, source, (struct bytes){block.data, block.length}));
  return true;
}

static bool read_address(Dwarf_Die *entry, unsigned name, Dwarf_Addr *address) {
  Dwarf_Attribute attribute;
  return dwarf_attr(entry, name, &attribute) && !dwarf_formaddr(&attribute, address);
}

// That of the instruction's copy, if it has one.
static void add_address(struct draft *draft, const struct annex_source *source, Dwarf_Die *old,
                        unsigned name) {
  Dwarf_Addr address;
  if (!read_address(old, name, &address))
    return;
  uint64_t copy = translation_entry(source->unit.translation, (struct range){address, address + 1});
  if (copy || !source->is_callee)
    draft_address(draft, name, copy ? copy : address);
}

static bool is_import(Dwarf_Die *entry) {
  return dwarf_tag(entry) == DW_TAG_imported_module ||
         dwarf_tag(entry) == DW_TAG_imported_declaration;
}

// Whether add_leaf() can repeat it.
static bool is_leaf(Dwarf_Die *entry) {
  int tag = dwarf_tag(entry);
  return tag == DW_TAG_formal_parameter || tag == DW_TAG_variable || tag == DW_TAG_constant ||
         tag == DW_TAG_label || tag == DW_TAG_typedef || tag == DW_TAG_template_type_parameter ||
         tag == DW_TAG_template_value_parameter || is_import(entry);
}

static bool fill_leaf(struct draft *draft, struct annex_source *source, Dwarf_Die *old) {
  if (is_import(old)) {
    draft_inherit(draft, old, DW_AT_name);
    draft_inherit(draft, old, DW_AT_import);
    return true;
  }
  draft_entry(draft, DW_AT_abstract_origin, old);
  add_address(draft, source, old, DW_AT_low_pc);
  return add_location(draft, source, old, DW_AT_location);
}

static bool add_leaf(struct annex *annex, struct annex_source *source, Dwarf_Die *old) {
  struct draft draft = draft_begin(annex, dwarf_tag(old), false);
  if (!fill_leaf(&draft, source, old))
    return false;
  draft_finish(&draft);
  return true;
}

// gdb would find a variable outside all namespaces in any unit. See has_namesakes().
static bool is_needed_from_lender(struct annex *annex, Dwarf_Die *old) {
  Dwarf_Die holder;
  return dwarf_hasattr(old, DW_AT_location) && find_holder(annex->outlines, old, &holder);
}

bool annex_add_privates(struct annex *annex, struct annex_source *source) {
  Dwarf_Die root;
  if (!dwarf_offdie(annex->unit.sections->readers[0], source->unit.root_offset, &root))
    return fail_in_libdw(&annex->unit);
  vector_each (old, &unit_outline_of(annex->outlines, &root)->privates) {
    if (source->unit.offset != annex->home->offset && !is_needed_from_lender(annex, old))
      continue;
    struct draft draft = draft_begin(annex, dwarf_tag(old), false);
    if (!fill_leaf(&draft, source, old))
      return false;
    signpost_add(&draft, old);
  }
  return true;
}

static bool borrow_privates(struct annex *annex, const struct unit *unit) {
  if (!annex->is_cplusplus || unit->offset == annex->home->offset)
    return true;
  vector_each (lender, &annex->lenders)
    if (*lender == unit->offset)
      return true;
  vector_push(annex->unit.arena, &annex->lenders, unit->offset);
  struct annex_source source = annex_source_for(annex, unit);
  return annex_add_privates(annex, &source);
}

static void add_call_parameter(struct annex *annex, struct annex_source *source, Dwarf_Die *old) {
  static const unsigned names[] = {DW_AT_location, DW_AT_call_value, DW_AT_call_data_value,
                                   DW_AT_GNU_call_site_value, DW_AT_GNU_call_site_data_value};
  // Others name an entry of the home unit, in a way that cannot reach it from here.
  if (!dwarf_hasattr(old, DW_AT_location))
    return;
  struct draft draft = draft_begin(annex, dwarf_tag(old), false);
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    if (!dwarf_attr(old, names[i], &attribute) || dwarf_formblock(&attribute, &block))
      continue;
    struct bytes new = annex_expression(annex, source, (struct bytes){block.data, block.length});
    if (!new.size)
      return;
    buffer_counted(draft_attribute(&draft, names[i], DW_FORM_exprloc), new);
  }
  draft_finish(&draft);
}

// Ends a call site with its callee, which may have to be a label. See callees.c.
static bool finish_site(struct draft *draft, struct annex_source *source, Dwarf_Die *old,
                        unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Die callee;
  range_vector ranges = {0};
  if (dwarf_attr(old, name, &attribute) && is_reference_in_file(attribute.form)) {
    if (!dwarf_formref_die(&attribute, &callee))
      return fail_in_libdw(&source->unit);
    if (!ranges_read(&source->unit, &callee, &ranges))
      return false;
    draft_reference(draft, DW_AT_call_origin, dwarf_dieoffset(&callee));
  } else {
    draft_copy(draft, &source->unit, old, name);
  }
  uint64_t end = draft_finish(draft);
  uint8_t size = source->unit.offset_size;
  struct reference_field *field = callee_label(draft->annex->home, &ranges);
  if (field)
    *field = (struct reference_field){end - size, size, DWARF_INFO, 0};
  return true;
}

static bool add_site(struct annex *annex, struct annex_source *source, Dwarf_Die *old,
                     uint64_t return_address) {
  bool is_standard = dwarf_tag(old) == DW_TAG_call_site;
  Dwarf_Die child;
  bool has_children = !dwarf_child(old, &child);
  struct draft draft = draft_begin(annex, dwarf_tag(old), has_children);
  if (return_address)
    draft_address(&draft, is_standard ? DW_AT_call_return_pc : DW_AT_low_pc, return_address);
  add_address(&draft, source, old, DW_AT_call_pc);
  draft_copy(&draft, &source->unit, old, is_standard ? DW_AT_call_tail_call : DW_AT_GNU_tail_call);
  if (!add_location(&draft, source, old,
                    is_standard ? DW_AT_call_target : DW_AT_GNU_call_site_target) ||
      !finish_site(&draft, source, old, is_standard ? DW_AT_call_origin : DW_AT_abstract_origin))
    return false;
  if (!has_children)
    return true;
  do
    add_call_parameter(annex, source, &child);
  while (!dwarf_siblingof(&child, &child));
  end_children(annex);
  return true;
}

static bool skips_tail_call(const struct translation *translation,
                            const struct call_part *put_off) {
  call_part_vector calls;
  vector_slice(&calls, &translation->calls, put_off->call, put_off->call + 1);
  if (calls.count != 1)
    return calls.count;
  struct range callee = translation->instances.items[calls.items[0].value].callee;
  return put_off->target < callee.start || put_off->target >= callee.end;
}

// A call that was put off passes the same values as the old one, so it gets a site too. But not if
// gdb 13 would infer a tail call's frame from that: `next` would wait for a return to that frame.
static bool add_sites(struct annex *annex, struct annex_source *source, Dwarf_Die *old) {
  const struct translation *translation = source->unit.translation;
  Dwarf_Addr address;
  if (!read_address(old, DW_AT_call_return_pc, &address) &&
      !read_address(old, DW_AT_low_pc, &address))
    return add_site(annex, source, old, 0);
  call_part_vector put_off;
  vector_slice(&put_off, &translation->put_off_returns, address - 1, address);
  vector_each (call, &put_off)
    if (!skips_tail_call(translation, call) && !add_site(annex, source, old, call->value))
      return false;
  uint64_t copy = translation_return(translation, address);
  return add_site(annex, source, old, copy ? copy : address);
}

// gdb gives an entry all those children of its abstract origin that it lacks. A callee's old entry
// has blocks that cover its own copy, so that must not be the origin.
static void add_origin(struct draft *draft, const struct annex_source *source, Dwarf_Die *old) {
  if (draft_copy(draft, &source->unit, old, DW_AT_abstract_origin))
    add_linkage_name(draft, old, NULL);
  else if (!source->is_callee)
    draft_entry(draft, DW_AT_abstract_origin, old);
}

static bool find_origin(const struct annex *annex, Dwarf_Die *old, Dwarf_Die *origin) {
  Dwarf_Attribute link;
  return origin_follow(annex->unit.sections, dwarf_attr(old, DW_AT_abstract_origin, &link), origin);
}

// Whether add_inherited() can repeat all that gdb would get from the old entry's origin.
static bool has_plain_origin(const struct annex *annex, Dwarf_Die *old) {
  Dwarf_Die origin, child;
  if (!find_origin(annex, old, &origin))
    return !dwarf_hasattr(old, DW_AT_abstract_origin);
  for (int status = dwarf_child(&origin, &child); !status; status = dwarf_siblingof(&child, &child))
    if (is_class(&child) || dwarf_tag(&child) == DW_TAG_enumeration_type ||
        dwarf_hasattr(&child, DW_AT_location) || dwarf_hasattr(&child, DW_AT_low_pc))
      return false;
  return true;
}

// libdw 0.188 finds no scopes at all in an inlined call whose origin lies in another unit. So a
// signpost takes its place if it can.
static void add_inlined_origin(struct draft *draft, const struct annex_source *source,
                               Dwarf_Die *old, const char *symbol) {
  uint32_t signpost = signpost_for_function(draft->annex, &source->unit, old, symbol, true);
  if (has_plain_origin(draft->annex, old)) {
    draft_origin(draft, signpost);
    return;
  }
  draft_copy(draft, &source->unit, old, DW_AT_abstract_origin);
  add_linkage_name(draft, old, symbol);
}

// A signpost has no children to hand down, such as the variables that were optimized out.
static bool add_inherited(struct annex *annex, struct annex_source *source, Dwarf_Die *old) {
  Dwarf_Die origin, child;
  if (!find_origin(annex, old, &origin))
    return true;
  address_vector present = {0};
  for (int status = dwarf_child(old, &child); !status; status = dwarf_siblingof(&child, &child)) {
    Dwarf_Die repeated;
    if (find_origin(annex, &child, &repeated))
      vector_push(annex->unit.arena, &present, dwarf_dieoffset(&repeated));
  }
  vector_sort(&present);
  for (int status = dwarf_child(&origin, &child); !status; status = dwarf_siblingof(&child, &child))
    if (is_leaf(&child) && !vector_find(&present, dwarf_dieoffset(&child)) &&
        !add_leaf(annex, source, &child))
      return false;
  return true;
}

static void add_call_place(struct draft *draft, const struct annex_source *source, Dwarf_Die *old) {
  draft_file(draft, &source->unit, old, DW_AT_call_file);
  draft_copy(draft, &source->unit, old, DW_AT_call_line);
  draft_copy(draft, &source->unit, old, DW_AT_call_column);
}

static void add_ranges(struct draft *draft, const struct annex_source *source, Dwarf_Die *old,
                       const range_vector *ranges) {
  struct unit *unit = &draft->annex->unit;
  draft_offset(draft, DW_AT_ranges, unit->range_lists.section, range_list_write(unit, ranges));
  if (dwarf_tag(old) == DW_TAG_inlined_subroutine && dwarf_hasattr(old, DW_AT_entry_pc))
    add_address(draft, source, old, DW_AT_entry_pc);
  else if (ranges->count && dwarf_tag(old) != DW_TAG_lexical_block)
    draft_address(draft, DW_AT_entry_pc, ranges->items[0].start);
}

static bool add_children(struct annex *annex, struct annex_source *source, Dwarf_Die *old,
                         unsigned depth) {
  Dwarf_Die child;
  for (int status = dwarf_child(old, &child); !status; status = dwarf_siblingof(&child, &child))
    if (dwarf_tag(&child) != DW_TAG_subprogram && !annex_add_tree(annex, source, &child, depth + 1))
      return false;
  return true;
}

// gdb names an inlined call without its parameters unless it has a linkage name, and gcc gives
// static functions none. `break f(int)` would miss them.
static const char *linkage_name_of(struct annex *annex, const struct instance *instance) {
  const struct symbol *symbol = vector_find(annex->symbols, instance->callee.start);
  return symbol && annex->is_cplusplus && demangle(symbol->name, annex->unit.arena)
             ? symbol_stem(symbol->name, annex->unit.arena)
             : NULL;
}

static bool add_instance(struct annex *annex, const struct instance *instance) {
  const struct unit *unit = vector_floor(annex->units, instance->entry);
  struct scope scope = {0};
  if (!unit || instance->entry - unit->offset >= unit->size ||
      !dwarf_offdie(unit->sections->readers[0], instance->entry, &scope.entry))
    return fail(annex->unit.error, "an inlined function lies in no unit with code");
  struct annex_source source = annex_source_for(annex, unit);
  source.unit.translation = &instance->translation;
  source.is_callee = true;
  vector_push(annex->unit.arena, &scope.ranges, instance->callee);
  range_vector ranges = scope_ranges(&source.unit, &scope, &(range_vector){0});
  struct draft draft = draft_begin(annex, DW_TAG_inlined_subroutine, true);
  add_inlined_origin(&draft, &source, &scope.entry, linkage_name_of(annex, instance));
  add_ranges(&draft, &source, &scope.entry, &ranges);
  const struct call_line *line = vector_find(&annex->home->call_lines, instance->call);
  if (line) {
    draft_number(&draft, DW_AT_call_file, line->row.file);
    draft_number(&draft, DW_AT_call_line, line->row.line);
    draft_number(&draft, DW_AT_call_column, line->row.column);
  }
  draft_finish(&draft);
  annex_add_rows(annex, unit, &instance->rows);
  bool added = add_children(annex, &source, &scope.entry, 0) &&
               (!draft.origin || add_inherited(annex, &source, &scope.entry)) &&
               borrow_privates(annex, unit);
  end_children(annex);
  return added;
}

// Those that no inner scope has taken.
static bool add_instances(struct annex *annex, const range_vector *old) {
  const struct translation *translation = annex->unit.translation;
  vector_each (range, old) {
    call_part_vector calls;
    vector_slice(&calls, &translation->calls, range->start, range->end);
    vector_each (call, &calls) {
      if (annex->placed[call->value] == annex->function)
        continue;
      annex->placed[call->value] = annex->function;
      if (!add_instance(annex, &translation->instances.items[call->value]))
        return false;
    }
  }
  return true;
}

static bool add_scope(struct annex *annex, struct annex_source *source, Dwarf_Die *old,
                      unsigned depth) {
  static const unsigned flags[] = {DW_AT_call_all_calls, DW_AT_call_all_tail_calls,
                                   DW_AT_GNU_all_call_sites, DW_AT_GNU_all_tail_call_sites};
  struct scope scope = {.entry = *old};
  if (!ranges_read(&source->unit, old, &scope.ranges))
    return false;
  range_vector ranges =
      scope_ranges(&source->unit, &scope, source->is_callee ? &(range_vector){0} : &scope.ranges);
  bool is_absent = scope.ranges.count && !ranges.count;
  // An empty block keeps gdb from taking the variables of its origin for the outer scope's.
  if (is_absent && dwarf_tag(old) != DW_TAG_lexical_block)
    return true;
  struct draft draft = draft_begin(annex, dwarf_tag(old), !is_absent);
  if (dwarf_tag(old) == DW_TAG_inlined_subroutine)
    add_inlined_origin(&draft, source, old, NULL);
  else
    add_origin(&draft, source, old);
  if (dwarf_hasattr(old, DW_AT_ranges) || dwarf_hasattr(old, DW_AT_high_pc))
    add_ranges(&draft, source, old, &ranges);
  add_call_place(&draft, source, old);
  for (size_t i = 0; i < COUNT_OF(flags); i++)
    draft_copy(&draft, &source->unit, old, flags[i]);
  if (!add_location(&draft, source, old, DW_AT_frame_base))
    return false;
  draft_finish(&draft);
  if (is_absent)
    return true;
  if (dwarf_tag(old) == DW_TAG_subprogram && annex->is_cplusplus)
    signpost_for_function(annex, &source->unit, old, NULL, false);
  bool added = add_children(annex, source, old, depth) &&
               (!draft.origin || add_inherited(annex, source, old)) &&
               (source->is_callee || add_instances(annex, &scope.ranges));
  end_children(annex);
  return added;
}

bool annex_add_tree(struct annex *annex, struct annex_source *source, Dwarf_Die *old,
                    unsigned depth) {
  if (depth > DEEPEST_NESTING)
    return fail(annex->unit.error, "entries are nested more than %d deep", DEEPEST_NESTING);
  switch (dwarf_tag(old)) {
  case DW_TAG_subprogram:
  case DW_TAG_inlined_subroutine:
  case DW_TAG_lexical_block:
  case DW_TAG_try_block:
  case DW_TAG_catch_block:
    return add_scope(annex, source, old, depth);
  case DW_TAG_GNU_formal_parameter_pack:
    return add_children(annex, source, old, depth);
  case DW_TAG_call_site:
  case DW_TAG_GNU_call_site:
    return source->is_callee || add_sites(annex, source, old);
  default:
    return !is_leaf(old) || add_leaf(annex, source, old);
  }
}
