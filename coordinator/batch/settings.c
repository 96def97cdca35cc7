#include "coordinator/batch/settings.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/elf/symbols.h"

static bool applies(const struct override *override, const struct input *input) {
  vector_each (pattern, &override->images)
    if (input_matches(input, *pattern))
      return true;
  return false;
}

struct image_settings settings_for(const struct manifest *manifest, const struct input *input,
                                   struct arena *arena) {
  struct image_settings settings = {.options = manifest->options};
  vector_each (override, &manifest->overrides) {
    if (!applies(override, input))
      continue;
    settings.exclude |= override->exclude;
    settings.options.switches &= ~override->given_switches;
    settings.options.switches |= override->switches;
    vector_append(arena, &settings.skip_functions, override->skip_functions.items,
                  override->skip_functions.count);
  }
  return settings;
}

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

bool find_skipped_functions(const struct image_settings *settings, const struct image *image,
                            struct arena *arena, address_vector *addresses, text_vector *warnings,
                            struct error *error) {
  symbol_vector functions = {0};
  if (settings->skip_functions.count && !list_functions(image, arena, &functions, error))
    return false;
  vector_each (name, &settings->skip_functions) {
    size_t before = addresses->count;
    uint64_t address = 0;
    if (parse_address(*name, &address))
      vector_push(arena, addresses, address);
    vector_each (function, &functions)
      if (!fnmatch(*name, function->name, 0))
        vector_push(arena, addresses, function->address);
    if (addresses->count == before)
      vector_push(arena, warnings,
                  arena_format(arena, "\"skip_functions\": it has no function named %s", *name));
  }
  return true;
}
