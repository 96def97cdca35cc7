// What kind of file the input is, as far as that decides how it is loaded and started.
#include <stdlib.h>

#include "common/elf/symbols.h"
#include "coordinator/image/output/layout.h"

// PT_INTERP does not tell: libc has one, and static programs have none.
static bool is_program(const struct image *image) {
  uint64_t flags = 0;
  image_dynamic_value(image, DT_FLAGS_1, &flags);
  return !image->position_independent || flags & DF_1_PIE || image_has_tag(image, DT_DEBUG);
}

// glibc's and musl's loaders both export the function on which debuggers set their breakpoint.
bool is_interpreter(const struct image *image, struct arena *arena) {
  if (is_program(image) || !image->header.e_entry || image_has_tag(image, DT_NEEDED))
    return false;
  symbol_vector symbols = sound_symbols(image, SHT_DYNSYM, arena);
  vector_each (symbol, &symbols) {
    if (symbol->section != SHN_UNDEF &&
        (!strcmp(symbol->name, "_dl_debug_state") || !strcmp(symbol->name, "_r_debug")))
      return true;
  }
  return false;
}

bool is_linked_with_glibc(const struct image *image) {
  uint64_t names;
  if (!image_dynamic_value(image, DT_STRTAB, &names))
    return false;
  vector_each (entry, &image->dynamic) {
    if (entry->d_tag != DT_NEEDED && entry->d_tag != DT_SONAME)
      continue;
    const char *name = string_at(image_bytes_at(image, names), entry->d_un.d_val);
    if (name && !strcmp(name, "libc.so.6"))
      return true;
  }
  return false;
}

// A library that names a later version of glibc cannot be used with an earlier one.
bool may_meet_old_ldconfig(const struct image *image, struct bytes strings) {
  static const char prefix[] = "GLIBC_2.";
  enum {
    FIRST_MENDED = 31
  };
  if (is_program(image))
    return false;
  const char *name;
  for (size_t at = 0; (name = string_at(strings, at)); at += strlen(name) + 1)
    if (!strncmp(name, prefix, strlen(prefix)) &&
        strtoul(name + strlen(prefix), NULL, 10) >= FIRST_MENDED)
      return false;
  return true;
}

bool starts_at_entry(const struct output *output) {
  return output->is_interpreter || is_program(output->image);
}
