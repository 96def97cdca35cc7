#include "coordinator/profile/formats/bolt_names.h"

#include <stdlib.h>

#include "common/elf/symbols.h"

static int compare_texts(const void *left, const void *right) {
  return strcmp(((const struct function_name *)left)->text,
                ((const struct function_name *)right)->text);
}

static int compare_names(const void *left, const void *right) {
  const struct function_name *a = left;
  const struct function_name *b = right;
  int order = compare_texts(a, b);
  return order ? order : (a->address > b->address) - (a->address < b->address);
}

static void sort_by_text(function_name_vector *names) {
  if (names->count)
    qsort(names->items, names->count, sizeof *names->items, compare_names);
}

static void add_numbered(function_name_vector *locals, struct arena *arena,
                         function_name_vector *names) {
  sort_by_text(locals);
  size_t number = 0;
  vector_each (local, locals) {
    number = local > locals->items && !compare_texts(local, local - 1) ? number + 1 : 1;
    // Local data takes numbers too, but is no function.
    if (local->size != UINT64_MAX)
      vector_push(arena, names,
                  (struct function_name){local->address, local->size,
                                         arena_format(arena, "%s/%zu", local->text, number)});
  }
}

struct bolt_names bolt_names_of(const struct image *image, struct arena *arena) {
  struct bolt_names names = {0};
  function_name_vector locals = {0};
  function_name_vector locals_by_file = {0};
  symbol_vector symbols = sound_symbols(image, SHT_SYMTAB, arena);
  if (!symbols.count)
    symbols = sound_symbols(image, SHT_DYNSYM, arena);
  const char *file = "";
  vector_each (symbol, &symbols) {
    if (symbol->type == STT_FILE)
      file = symbol->name;
    if (symbol->type == STT_FILE || symbol->section == SHN_UNDEF || !symbol->name[0])
      continue;
    bool is_function = symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
    struct function_name name = {symbol->address, is_function ? symbol->size : UINT64_MAX,
                                 symbol->name};
    if (symbol->binding != STB_LOCAL) {
      if (is_function)
        vector_push(arena, &names.by_text, name);
      continue;
    }
    vector_push(arena, &locals, name);
    name.text = arena_format(arena, "%s/%s", symbol->name, file);
    if (file[0])
      vector_push(arena, &locals_by_file, name);
  }
  add_numbered(&locals, arena, &names.by_text);
  vector_append(arena, &names.by_address, names.by_text.items, names.by_text.count);
  vector_sort(&names.by_address);
  add_numbered(&locals_by_file, arena, &names.by_text);
  sort_by_text(&names.by_text);
  return names;
}

const struct function_name *bolt_name_find(const struct bolt_names *names, const char *text) {
  if (!names->by_text.count)
    return NULL;
  return bsearch(&(struct function_name){.text = text}, names->by_text.items, names->by_text.count,
                 sizeof(struct function_name), compare_texts);
}
