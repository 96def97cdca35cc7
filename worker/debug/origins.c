#include "worker/debug/origins.h"

#include "worker/debug/unit.h"

enum {
  LONGEST_CHAIN = 16, // Compilers need three links, and damage may make a circle.
};

bool is_class(Dwarf_Die *entry) {
  int tag = dwarf_tag(entry);
  return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

bool origin_follow(const struct dwarf_sections *sections, Dwarf_Attribute *attribute,
                   Dwarf_Die *target) {
  return attribute &&
         (is_reference_in_file(attribute->form) ||
          (attribute->form == DW_FORM_GNU_ref_alt && sections->shared)) &&
         dwarf_formref_die(attribute, target) && dwarf_tag(target) > 0;
}

static bool find_link(Dwarf_Die *entry, Dwarf_Attribute *link) {
  Dwarf_Attribute found;
  if (!dwarf_attr(entry, DW_AT_abstract_origin, &found) &&
      !dwarf_attr(entry, DW_AT_specification, &found))
    return false;
  *link = found;
  return true;
}

bool origin_attribute(const struct dwarf_sections *sections, Dwarf_Die *entry, unsigned name,
                      Dwarf_Attribute *attribute) {
  Dwarf_Die next = *entry;
  Dwarf_Attribute link;
  for (unsigned step = 0; !dwarf_attr(&next, name, attribute); step++)
    if (step == LONGEST_CHAIN || !find_link(&next, &link) || !origin_follow(sections, &link, &next))
      return false;
  return true;
}

const char *origin_text(const struct dwarf_sections *sections, Dwarf_Die *entry, unsigned name) {
  Dwarf_Attribute text;
  return origin_attribute(sections, entry, name, &text) && text.form != DW_FORM_strp_sup &&
                 (text.form != DW_FORM_GNU_strp_alt || sections->shared)
             ? dwarf_formstring(&text)
             : NULL;
}

bool origin_last_link(const struct dwarf_sections *sections, Dwarf_Die *entry,
                      Dwarf_Attribute *link) {
  if (!find_link(entry, link))
    return false;
  Dwarf_Die next;
  for (unsigned step = 0; step < LONGEST_CHAIN; step++)
    if (!origin_follow(sections, link, &next) || !find_link(&next, link))
      break;
  return true;
}

bool origin_declaration(const struct dwarf_sections *sections, Dwarf_Die *entry,
                        Dwarf_Die *declaration) {
  Dwarf_Attribute link;
  *declaration = *entry;
  return !origin_last_link(sections, entry, &link) || origin_follow(sections, &link, declaration);
}

// After link-time optimization a unit holds the variables of many, and all have an origin.
static bool is_private(const struct dwarf_sections *sections, Dwarf_Die *entry) {
  int tag = dwarf_tag(entry);
  if (tag == DW_TAG_imported_module || tag == DW_TAG_imported_declaration)
    return true;
  Dwarf_Attribute attribute;
  return tag == DW_TAG_variable &&
         (dwarf_hasattr(entry, DW_AT_location) || dwarf_hasattr(entry, DW_AT_const_value)) &&
         (dwarf_hasattr(entry, DW_AT_name) || dwarf_hasattr(entry, DW_AT_specification)) &&
         !origin_attribute(sections, entry, DW_AT_external, &attribute);
}

struct outliner {
  struct unit_outlines *outlines;
  struct unit_outline *outline;
  uint64_t last; // The offset of the latest entry.
};

static void outline_children(struct outliner *outliner, Dwarf_Die *entry, size_t outer,
                             unsigned depth);

static void outline_entry(struct outliner *outliner, Dwarf_Die *entry, size_t outer,
                          unsigned depth) {
  struct unit_outline *outline = outliner->outline;
  bool is_function = dwarf_tag(entry) == DW_TAG_subprogram;
  if (!is_function && !is_class(entry) && dwarf_tag(entry) != DW_TAG_namespace) {
    outline_children(outliner, entry, outer, depth);
    return;
  }
  size_t index = outline->holders.count;
  vector_push(&outliner->outlines->arena, &outline->holders, {dwarf_dieoffset(entry), 0, outer});
  outline_children(outliner, entry, index, depth);
  outline->holders.items[index].last = outliner->last;
  outline->holders.count -= is_function && outline->holders.count == index + 1;
}

static void outline_children(struct outliner *outliner, Dwarf_Die *entry, size_t outer,
                             unsigned depth) {
  bool is_file_scope = !depth || dwarf_tag(entry) == DW_TAG_namespace;
  Dwarf_Die child;
  for (int status = depth > DEEPEST_NESTING || dwarf_child(entry, &child);
       !status && dwarf_dieoffset(&child) > outliner->last;
       status = dwarf_siblingof(&child, &child)) {
    outliner->last = dwarf_dieoffset(&child);
    if (is_file_scope && is_private(outliner->outlines->sections, &child))
      vector_push(&outliner->outlines->arena, &outliner->outline->privates, child);
    if (dwarf_haschildren(&child) > 0)
      outline_entry(outliner, &child, outer, depth + 1);
  }
}

const struct unit_outline *unit_outline_of(struct unit_outlines *outlines, Dwarf_Die *entry) {
  uint64_t *known = table_put(&outlines->by_unit, (struct table_key){(uintptr_t)entry->cu, 0});
  if (*known)
    return outlines->made.items[*known - 1];
  struct outliner outliner = {outlines, arena_new_array(&outlines->arena, struct unit_outline, 1),
                              0};
  vector_push(&outlines->arena, &outlines->made, outliner.outline);
  *known = outlines->made.count;
  Dwarf_Die root;
  if (dwarf_diecu(entry, &root, NULL, NULL))
    outline_children(&outliner, &root, NO_INDEX, 0);
  return outliner.outline;
}

bool find_holder(struct unit_outlines *outlines, Dwarf_Die *entry, Dwarf_Die *holder) {
  Dwarf_Die declaration;
  if (!origin_declaration(outlines->sections, entry, &declaration))
    return false;
  const struct unit_outline *outline = unit_outline_of(outlines, &declaration);
  uint64_t offset = dwarf_dieoffset(&declaration);
  const struct holder *found = vector_floor(&outline->holders, offset - 1);
  while (found && found->last < offset)
    found = found->outer == NO_INDEX ? NULL : &outline->holders.items[found->outer];
  return found && dwarf_offdie(dwarf_cu_getdwarf(declaration.cu), found->start, holder) &&
         dwarf_tag(holder) != DW_TAG_subprogram;
}

void unit_outlines_free(struct unit_outlines *outlines) {
  table_free(&outlines->by_unit);
  arena_release(&outlines->arena);
}
