#include "worker/debug/described.h"

#include "worker/debug/origins.h"
#include "worker/debug/unit.h"

enum {
  FIRST_VERSION_WITH_EXPRESSIONS = 4, // Before it, forms do not tell lists from constants.
};

struct candidate {
  struct described_function function;
  uint64_t lines; // The offset of its unit's line program.
  bool is_suitable;
};

struct finder {
  const struct dwarf_sections *sections;
  const address_vector *addresses;
  struct arena arena;
  VECTOR(struct candidate) candidates;
  address_vector line_tables; // Of all units with code.
  struct candidate unit;      // What holds for all functions of the unit at hand.
};

static bool holds_address(const struct finder *finder, Dwarf_Addr start, Dwarf_Addr end) {
  size_t index = vector_lower_bound(finder->addresses, start);
  return start && index < finder->addresses->count && finder->addresses->items[index] < end;
}

// gdb would not find an inlined call in an annex without the namespaces and classes around it.
static bool lacks_signpost(const struct finder *finder, Dwarf_Die *entry) {
  Dwarf_Die declaration;
  return finder->unit.function.is_cplusplus && dwarf_tag(entry) == DW_TAG_inlined_subroutine &&
         !origin_declaration(finder->sections, entry, &declaration);
}

// Returns whether the entry is or holds something that cannot move to an annex with the function
// around it, as another function with code cannot.
static bool find_in_tree(struct finder *finder, Dwarf_Die *entry, unsigned depth) {
  bool is_too_deep = depth > DEEPEST_NESTING;
  bool is_tied = is_too_deep || lacks_signpost(finder, entry);
  Dwarf_Die child;
  for (int status = is_too_deep || dwarf_child(entry, &child); !status;
       status = dwarf_siblingof(&child, &child))
    is_tied |= find_in_tree(finder, &child, depth + 1);
  Dwarf_Addr base, start, end;
  if (dwarf_tag(entry) != DW_TAG_subprogram || dwarf_ranges(entry, 0, &base, &start, &end) <= 0)
    return is_tied;
  if (holds_address(finder, start, end)) {
    struct candidate candidate = finder->unit;
    candidate.function.start = start;
    candidate.function.end = end;
    candidate.function.entry = dwarf_dieoffset(entry);
    candidate.is_suitable &=
        !is_tied && !needs_prologue(entry) && !dwarf_hasattr(entry, DW_AT_static_link);
    vector_push(&finder->arena, &finder->candidates, candidate);
  }
  return true;
}

static bool read_number(Dwarf_Die *entry, unsigned name, Dwarf_Word *number) {
  Dwarf_Attribute attribute;
  return dwarf_attr(entry, name, &attribute) && !dwarf_formudata(&attribute, number);
}

bool is_cplusplus(Dwarf_Die *root) {
  Dwarf_Word language;
  return read_number(root, DW_AT_language, &language) &&
         (language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
          language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14);
}

// In Rust and Fortran, gdb knows a function by one name from its entry and by another from its
// symbol. An inlined call has only the first, so a breakpoint on the second would miss it.
static bool has_suitable_language(Dwarf_Die *root) {
  Dwarf_Word language;
  return is_cplusplus(root) || (read_number(root, DW_AT_language, &language) &&
                                (language == DW_LANG_C89 || language == DW_LANG_C ||
                                 language == DW_LANG_C99 || language == DW_LANG_C11));
}

static void find_in_unit(struct finder *finder, Dwarf_Die *root, Dwarf_Half version) {
  bool has_code = false, is_wanted = false;
  Dwarf_Addr base, start, end;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(root, next, &base, &start, &end)) > 0;) {
    has_code = true;
    is_wanted |= holds_address(finder, start, end);
  }
  finder->unit.function = (struct described_function){.unit = dwarf_dieoffset(root),
                                                      .is_cplusplus = is_cplusplus(root)};
  bool has_lines = has_code && read_number(root, DW_AT_stmt_list, &finder->unit.lines);
  if (has_lines)
    vector_push(&finder->arena, &finder->line_tables, finder->unit.lines);
  finder->unit.is_suitable = has_lines && version >= FIRST_VERSION_WITH_EXPRESSIONS &&
                             dwarf_tag(root) == DW_TAG_compile_unit && has_suitable_language(root);
  if (is_wanted)
    find_in_tree(finder, root, 0);
}

static bool has_own_lines(const struct finder *finder, const struct candidate *candidate) {
  address_vector users;
  vector_slice(&users, &finder->line_tables, candidate->lines, candidate->lines + 1);
  return users.count == 1;
}

described_vector described_find(const struct dwarf_sections *sections,
                                const address_vector *addresses, struct arena *arena) {
  struct finder finder = {.sections = sections, .addresses = addresses};
  Dwarf_Half version;
  Dwarf_Die root;
  for (Dwarf_CU *unit = NULL;
       addresses->count && !sections->keeps_units_apart &&
       !dwarf_get_units(sections->readers[0], unit, &unit, &version, NULL, &root, NULL);)
    find_in_unit(&finder, &root, version);
  vector_sort(&finder.line_tables);
  vector_sort(&finder.candidates);
  // Every unit that had a copy of an inline function may describe the one that the linker kept.
  described_vector described = {0};
  for (size_t i = 0; i < finder.candidates.count;) {
    const struct candidate *all = finder.candidates.items, *first = &all[i];
    bool is_suitable = true;
    for (; i < finder.candidates.count && all[i].function.start == first->function.start; i++)
      is_suitable &= all[i].is_suitable && has_own_lines(&finder, &all[i]);
    if (is_suitable)
      vector_push(arena, &described, first->function);
  }
  arena_release(&finder.arena);
  return described;
}
