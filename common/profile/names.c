#include "common/profile/names.h"

#include "common/base/numbers.h"
#include "common/elf/symbols.h"

// Adds the functions of one table that `names` lacks.
static void add_table(const struct image *image, uint32_t type, struct arena *arena,
                      function_name_vector *names) {
  struct arena scratch = {0};
  symbol_vector symbols = sound_symbols(image, type, &scratch);
  vector_sort(&symbols);
  function_name_vector known = *names;
  *names = (function_name_vector){0};
  vector_append(arena, names, known.items, known.count);
  vector_each (symbol, &symbols) {
    if (symbol->type != STT_FUNC || symbol->section == SHN_UNDEF || !symbol->name[0])
      continue;
    if (vector_find(&known, symbol->address))
      continue;
    struct function_name name = {symbol->address, symbol->size, symbol->name};
    if (names->count == known.count || vector_last(names)->address != name.address)
      vector_push(arena, names, name);
    else if (strcmp(name.text, vector_last(names)->text) < 0)
      *vector_last(names) = name;
  }
  vector_sort(names);
  arena_release(&scratch);
}

function_name_vector function_names(const struct image *image, struct arena *arena) {
  function_name_vector names = {0};
  add_table(image, SHT_DYNSYM, arena, &names);
  add_table(image, SHT_SYMTAB, arena, &names);
  return names;
}

const struct function_name *function_name_around(const function_name_vector *names,
                                                 uint64_t address) {
  const struct function_name *name = vector_floor(names, address);
  return name && address - name->address < max_u64(name->size, 1) ? name : NULL;
}

uint32_t function_name_hash(const function_name_vector *names, uint64_t address) {
  const struct function_name *name = function_name_around(names, address);
  if (!name || name->address != address)
    return 0;
  return (uint32_t)hash_of(name->text, strlen(name->text), 0) | 1;
}
