#include "coordinator/image/exclusions.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/elf/symbols.h"
#include "coordinator/manifest/globs.h"

static bool list_functions(const struct image *image, struct arena *arena, symbol_vector *functions,
                           struct error *error) {
  symbol_vector tables[2] = {0};
  if (!image_symbols(image, SHT_SYMTAB, arena, &tables[0], error) ||
      !image_symbols(image, SHT_DYNSYM, arena, &tables[1], error))
    return false;
  for (size_t i = 0; i < 2; i++)
    vector_each (symbol, &tables[i])
      if (symbol->section != SHN_UNDEF &&
          (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC))
        vector_push(arena, functions, *symbol);
  return true;
}

static bool parse_address(const char *text, uint64_t *address) {
  char *end = NULL;
  *address = strtoull(text, &end, 16);
  return !strncmp(text, "0x", strlen("0x")) && !*end;
}

bool find_skipped_functions(const text_vector *names, const struct image *image,
                            struct arena *arena, address_vector *addresses, text_vector *warnings,
                            struct error *error) {
  symbol_vector functions = {0};
  if (names->count && !list_functions(image, arena, &functions, error))
    return false;
  glob_index index = glob_index_build(names, arena);
  bool *is_found = arena_new_array(arena, bool, names->count);
  index_vector candidates = {0};
  vector_each (function, &functions) {
    candidates.count = 0;
    glob_index_find(&index, function->name, arena, &candidates);
    vector_each (candidate, &candidates) {
      if (fnmatch(names->items[*candidate], function->name, 0))
        continue;
      vector_push(arena, addresses, function->address);
      is_found[*candidate] = true;
    }
  }
  for (size_t i = 0; i < names->count; i++) {
    uint64_t address = 0;
    if (parse_address(names->items[i], &address))
      vector_push(arena, addresses, address);
    else if (!is_found[i])
      vector_push(
          arena, warnings,
          arena_format(arena, "\"skip_functions\": it has no function named %s", names->items[i]));
  }
  return true;
}
