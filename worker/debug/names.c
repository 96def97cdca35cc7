// Names that would mislead a debugger in inlined code. They are taken from symbols, since dwz may
// have moved those of DWARF to another file.
#include "common/elf/symbols.h"
#include "worker/debug/described.h"
#include "worker/debug/unit.h"

struct pair {
  uint64_t key;
  uint64_t value;
};
typedef VECTOR(struct pair) pair_vector;

// Suffixes name versions and clones. The two symbols of a C++ constructor differ in one digit, and
// gdb knows them by the same name.
static bool is_same_name(const char *a, const char *b) {
  size_t length = strcspn(a, ".@");
  if (length != strcspn(b, ".@"))
    return false;
  for (size_t i = 0; i < length; i++)
    if (a[i] != b[i] && !(i && !strncmp(a, "_Z", 2) && strchr("CD", a[i - 1])))
      return false;
  return true;
}

// An instance has only one name, and a breakpoint on another goes by the symbol.
static void mind_aliases(described_vector *described, const symbol_vector *symbols,
                         struct arena *arena) {
  const char **names = arena_new_array(arena, const char *, described->count);
  vector_each (symbol, symbols) {
    struct described_function *function = vector_find(described, symbol->address);
    if (!function || symbol->type != STT_FUNC)
      continue;
    const char **name = &names[function - described->items];
    function->may_be_inlined &= !*name || is_same_name(*name, symbol->name);
    *name = symbol->name;
  }
}

// The sorted addresses of variables whose names are not theirs alone.
static address_vector find_namesakes(const symbol_vector *symbols, struct arena *arena) {
  pair_vector names = {0};
  vector_each (symbol, symbols)
    if (symbol->type == STT_OBJECT)
      vector_push(arena, &names, {hash_of(symbol->name, strlen(symbol->name), 0), symbol->address});
  vector_sort(&names);
  address_vector namesakes = {0};
  for (size_t i = 1; i < names.count; i++) {
    const struct pair *name = &names.items[i];
    if (name[-1].key == name->key && name[-1].value != name->value)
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

static bool has_namesakes(Dwarf *reader, uint64_t root_offset, const address_vector *namesakes) {
  Dwarf_Die root, child;
  if (!namesakes->count || !dwarf_offdie(reader, root_offset, &root))
    return false;
  for (int status = dwarf_child(&root, &child); !status; status = dwarf_siblingof(&child, &child))
    if (is_static_variable(&child) && vector_find(namesakes, address_of_variable(&child)))
      return true;
  return false;
}

void described_mind_names(described_vector *described, const struct image *source,
                          const struct dwarf_sections *sections, struct arena *arena) {
  symbol_vector symbols = sound_symbols(source, SHT_SYMTAB, arena);
  mind_aliases(described, &symbols, arena);
  address_vector namesakes = find_namesakes(&symbols, arena);
  vector_sort_by(described, unit);
  vector_each (function, described)
    function->has_namesakes = function > described->items && function[-1].unit == function->unit
                                  ? function[-1].has_namesakes
                                  : has_namesakes(sections->readers[0], function->unit, &namesakes);
  vector_sort(described);
}
