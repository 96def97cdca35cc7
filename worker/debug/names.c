// Names that would mislead a debugger in inlined code. They are taken from symbols, by which gdb
// finds functions and variables too.
#include "worker/debug/described.h"
#include "worker/debug/mangled.h"
#include "worker/debug/origins.h"
#include "worker/debug/unit.h"

struct pair {
  uint64_t key;
  uint64_t value;
};
typedef VECTOR(struct pair) pair_vector;

symbol_vector function_symbols(const struct image *source, struct arena *arena) {
  symbol_vector all = sound_symbols(source, SHT_SYMTAB, arena), functions = {0};
  vector_each (symbol, &all)
    if (symbol->type == STT_FUNC)
      vector_push(arena, &functions, *symbol);
  vector_sort(&functions);
  return functions;
}

// The two symbols of a C++ constructor give the same.
static const char *name_in_debugger(const struct symbol *symbol, struct arena *arena) {
  const char *name = demangle(symbol->name, arena);
  return name ? name : symbol_stem(symbol->name, arena);
}

static bool has_one_name(const symbol_vector *symbols, struct arena *arena) {
  for (size_t i = 1; i < symbols->count; i++)
    if (strcmp(name_in_debugger(&symbols->items[i], arena),
               name_in_debugger(symbols->items, arena)) != 0)
      return false;
  return true;
}

// Without a linkage name, gdb makes a name of its own from the entry. That is `f(int)` for the
// symbol `f` of an `extern "C"`, and `f<4>()` for a symbol that says `f<4ul>()`.
static bool is_named_like_symbol(const struct dwarf_sections *sections,
                                 const struct described_function *function, const char *symbol,
                                 struct arena *arena) {
  text_vector parts = name_parts(symbol, arena);
  Dwarf_Die entry;
  Dwarf_Attribute name;
  if (!parts.count || !dwarf_offdie(sections->readers[0], function->entry, &entry))
    return false;
  if (origin_attribute(sections, &entry, DW_AT_linkage_name, &name))
    return true;
  vector_each (part, &parts)
    if (strchr(*part, '<'))
      return false;
  return true;
}

// An instance has only one name, and a breakpoint on another goes by the symbol.
static void mind_aliases(described_vector *described, const struct image *source,
                         const struct dwarf_sections *sections, struct arena *arena) {
  symbol_vector all = function_symbols(source, arena), own;
  vector_each (function, described) {
    vector_slice(&own, &all, function->start, function->start + 1);
    function->may_be_inlined =
        has_one_name(&own, arena) &&
        (!function->is_cplusplus ||
         (own.count && is_named_like_symbol(sections, function, own.items->name, arena)));
  }
}

// An anonymous namespace does not set a name apart. Zero for those of the standard library, whose
// headers put the same empty objects into every unit.
static uint64_t key_of_variable(const char *symbol, struct arena *arena) {
  text_vector parts = name_parts(symbol, arena);
  if (!parts.count)
    return hash_of(symbol, strlen(symbol), 0);
  uint64_t key = 0;
  vector_each (part, &parts)
    if (**part != '(')
      key = hash_of(*part, strlen(*part), key);
  return parts.count > 1 && !strcmp(parts.items[0], "std") ? 0 : key;
}

// The sorted addresses of variables whose names are not theirs alone.
static address_vector find_namesakes(const symbol_vector *symbols, struct arena *arena) {
  pair_vector names = {0};
  vector_each (symbol, symbols)
    if (symbol->type == STT_OBJECT && symbol->address)
      vector_push(arena, &names, {key_of_variable(symbol->name, arena), symbol->address});
  vector_sort(&names);
  address_vector namesakes = {0};
  for (size_t i = 1; i < names.count; i++) {
    const struct pair *name = &names.items[i];
    if (name->key && name[-1].key == name->key && name[-1].value != name->value)
      vector_append(arena, &namesakes, ((uint64_t[]){name[-1].value, name->value}), 2);
  }
  vector_sort(&namesakes);
  return namesakes;
}

// Zero if it has no fixed one.
static Dwarf_Addr address_of_variable(Dwarf_Die *variable) {
  Dwarf_Attribute location, operand;
  Dwarf_Op *first;
  size_t count;
  Dwarf_Addr address;
  if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &location), &first, &count) || !count)
    return 0;
  if (first->atom != DW_OP_addrx)
    return first->atom == DW_OP_addr ? first->number : 0;
  return dwarf_getlocation_attr(&location, first, &operand) || dwarf_formaddr(&operand, &address)
             ? 0
             : address;
}

static bool has_namesakes(const struct dwarf_sections *sections, uint64_t root_offset,
                          const address_vector *namesakes) {
  Dwarf_Die root;
  if (!namesakes->count || !dwarf_offdie(sections->readers[0], root_offset, &root))
    return false;
  struct unit_outlines outlines = {.sections = sections};
  bool found = false;
  vector_each (private, &unit_outline_of(&outlines, &root)->privates)
    found |= vector_find(namesakes, address_of_variable(private)) != NULL;
  unit_outlines_free(&outlines);
  return found;
}

void described_mind_names(described_vector *described, const struct image *source,
                          const struct dwarf_sections *sections, struct arena *arena) {
  mind_aliases(described, source, sections, arena);
  symbol_vector symbols = sound_symbols(source, SHT_SYMTAB, arena);
  address_vector namesakes = find_namesakes(&symbols, arena);
  vector_sort_by(described, unit);
  vector_each (function, described)
    function->has_namesakes = function > described->items && function[-1].unit == function->unit
                                  ? function[-1].has_namesakes
                                  : has_namesakes(sections, function->unit, &namesakes);
  vector_sort(described);
}
