// The entries of an annex that lie outside all functions, and have no code.
//
// gdb reads a unit for `break ns::f` only if the unit itself has such an entry `f` inside an entry
// `ns`. Version 13 follows a reference into another unit for the `f`, but not for the `ns`. So
// namespaces and classes are declared again around each signpost.
#include "worker/debug/annex.h"
#include "worker/debug/mangled.h"

void signposts_begin(struct annex *annex) {
  vector_push(annex->unit.arena, &annex->signposts, {0});
}

static uint32_t add_once(uint32_t outer, const struct draft *draft) {
  struct annex *annex = draft->annex;
  uint64_t kind = hash_of(draft->abbreviation.data, draft->abbreviation.size, outer);
  uint64_t *index =
      table_put(&annex->known_signposts, table_key_of(buffer_bytes(&draft->values), kind));
  if (!*index) {
    *index = annex->signposts.count;
    vector_push(annex->unit.arena, &annex->signposts, {.draft = *draft});
    vector_push(annex->unit.arena, &annex->signposts.items[outer].inner, (uint32_t)*index);
  }
  return (uint32_t)*index;
}

// As a mere declaration, a class does not hide the real one.
static struct draft begin_holder(struct annex *annex, int tag) {
  struct draft draft = draft_begin(annex, tag, true);
  if (tag != DW_TAG_namespace)
    draft_attribute(&draft, DW_AT_declaration, DW_FORM_flag_present);
  return draft;
}

// gdb would not look into a class without a name.
static uint32_t place_of(struct annex *annex, Dwarf_Die *old, unsigned depth) {
  Dwarf_Die holder;
  if (!annex->is_cplusplus || depth > DEEPEST_NESTING ||
      !find_holder(annex->outlines, old, &holder))
    return OUTERMOST_PLACE;
  uint32_t outer = place_of(annex, &holder, depth + 1);
  struct draft draft = begin_holder(annex, dwarf_tag(&holder));
  return draft_inherit(&draft, &holder, DW_AT_name) || !is_class(&holder) ? add_once(outer, &draft)
                                                                          : outer;
}

uint32_t signpost_add(struct draft *draft, Dwarf_Die *old) {
  return add_once(place_of(draft->annex, old, 0), draft);
}

void add_linkage_name(struct draft *draft, Dwarf_Die *old, const char *symbol) {
  if (!draft_inherit(draft, old, DW_AT_linkage_name) && symbol)
    draft_text(draft, DW_AT_linkage_name, symbol);
}

// Readers follow few references, and gdb takes the scope from the first specification. So this one
// goes to the end of the chain. An entry with code would hand that down, so it is copied instead.
static void add_specification(struct draft *draft, const struct unit *unit, Dwarf_Die *old) {
  Dwarf_Attribute link;
  if (origin_last_link(unit->sections, old, &link)) {
    draft_carry(draft, DW_AT_specification, &link);
    return;
  }
  draft_copy(draft, unit, old, DW_AT_external);
  draft_file(draft, unit, old, DW_AT_decl_file);
  draft_copy(draft, unit, old, DW_AT_decl_line);
}

static void add_name(struct annex *annex, uint32_t place, const char *name) {
  struct draft draft = draft_begin(annex, DW_TAG_subprogram, false);
  draft_text(&draft, DW_AT_name, name);
  add_once(place, &draft);
}

// `break` takes a name without its template arguments and its `[abi:tag]` too.
static const char *shorten(struct annex *annex, const char *part) {
  const char *tag = strstr(part, "[abi:");
  size_t length = tag ? (size_t)(tag - part) : strlen(part);
  if (!is_operator(part))
    length = min_u64(length, strcspn(part, "<"));
  return arena_format(annex->unit.arena, "%.*s", (int)length, part);
}

// A symbol does not say which of its parts are namespaces.
static uint32_t add_holder(struct annex *annex, uint32_t outer, const char *name) {
  struct draft draft = begin_holder(annex, DW_TAG_structure_type);
  draft_text(&draft, DW_AT_name, name);
  return add_once(outer, &draft);
}

// gdb shows and completes `Box<unsigned long>::get`, where gcc's entries say `long unsigned int`,
// or with -g1 have no classes at all. In the input it finds such a name by the symbol. It looks one
// up with its parameters if it was given mangled, or if it cannot parse it.
static void add_demangled(struct annex *annex, const char *symbol) {
  struct arena *arena = annex->unit.arena;
  text_vector parts = name_parts(symbol, arena);
  if (!parts.count)
    return;
  uint32_t place = OUTERMOST_PLACE, short_place = OUTERMOST_PLACE;
  for (size_t i = 0; i + 1 < parts.count; i++) {
    place = add_holder(annex, place, parts.items[i]);
    short_place = add_holder(annex, short_place, shorten(annex, parts.items[i]));
  }
  const char *name = *vector_last(&parts);
  add_name(annex, place, name);
  add_name(annex, place, arena_format(arena, "%s%s", name, name_parameters(symbol, arena)));
  add_name(annex, place, shorten(annex, name));
  add_name(annex, short_place, shorten(annex, name));
}

uint32_t signpost_for_function(struct annex *annex, const struct unit *unit, Dwarf_Die *old,
                               const char *symbol, bool is_inlined) {
  struct draft draft = draft_begin(annex, DW_TAG_subprogram, false);
  add_specification(&draft, unit, old);
  draft_inherit(&draft, old, DW_AT_name);
  draft_inherit(&draft, old, DW_AT_type);
  add_linkage_name(&draft, old, symbol);
  if (is_inlined)
    draft_number(&draft, DW_AT_inline, DW_INL_inlined);
  size_t known = annex->signposts.count;
  uint32_t index = signpost_add(&draft, old);
  if (!symbol)
    symbol = origin_text(unit->sections, old, DW_AT_linkage_name);
  if (index >= known && symbol && annex->is_cplusplus)
    add_demangled(annex, symbol);
  return index;
}

static void write_inner(struct annex *annex, const struct signpost *outer) {
  vector_each (index, &outer->inner) {
    struct signpost *signpost = &annex->signposts.items[*index];
    signpost->offset = annex->unit.added[DWARF_INFO].size;
    draft_finish(&signpost->draft);
    if (signpost->inner.count)
      write_inner(annex, signpost);
  }
  end_children(annex);
}

void signposts_write(struct annex *annex) {
  write_inner(annex, &annex->signposts.items[OUTERMOST_PLACE]);
  vector_each (use, &annex->signpost_uses)
    store_le(annex->unit.added[DWARF_INFO].data + use->offset,
             annex->signposts.items[use->signpost].offset, sizeof(uint32_t));
}
