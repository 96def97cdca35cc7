// How added code gets to run first: programs and loaders through their entry point, libraries
// through DT_INIT, which runs before their constructors and needs no relocation.
#include "common/elf/symbols.h"
#include "coordinator/image/output/layout.h"

static bool has_tag(const struct image *image, int64_t tag) {
  uint64_t value;
  return image_dynamic_value(image, tag, &value);
}

// PT_INTERP does not tell: libc has one, and static programs have none.
static bool is_program(const struct image *image) {
  uint64_t flags = 0;
  image_dynamic_value(image, DT_FLAGS_1, &flags);
  return !image->position_independent || flags & DF_1_PIE || has_tag(image, DT_DEBUG);
}

// glibc's and musl's loaders both export the function on which debuggers set their breakpoint.
bool is_interpreter(const struct image *image, struct arena *arena) {
  if (is_program(image) || !image->header.e_entry || has_tag(image, DT_NEEDED))
    return false;
  symbol_vector symbols;
  struct error ignored;
  if (!image_symbols(image, SHT_DYNSYM, arena, &symbols, &ignored))
    return false;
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

static size_t index_of_tag(const struct image *image, int64_t tag) {
  size_t index = 0;
  while (index < image->dynamic.count && image->dynamic.items[index].d_tag != tag)
    index++;
  return index < image->dynamic.count ? index : NO_INDEX;
}

// The entry that is or can become DT_INIT. GNU ld, gold and mold leave spare ones. Failing that,
// DT_RELACOUNT is only a hint, and no loader reads DT_SYMENT.
static size_t find_init_entry(const struct image *image) {
  const Elf64_Phdr *segment = image_segment_of_type(image, PT_DYNAMIC);
  size_t index = index_of_tag(image, DT_INIT);
  if (index != NO_INDEX || !segment)
    return index;
  if (segment->p_filesz / sizeof(Elf64_Dyn) >= image->dynamic.count + 2)
    return image->dynamic.count;
  index = index_of_tag(image, DT_RELACOUNT);
  return index != NO_INDEX ? index : index_of_tag(image, DT_SYMENT);
}

static bool starts_at_entry(const struct container *container) {
  return container->is_interpreter || is_program(container->image);
}

bool container_find_start(struct container *container, struct start_hook *hook,
                          struct error *error) {
  const struct image *image = container->image;
  if (starts_at_entry(container)) {
    *hook = (struct start_hook){START_AS_ENTRY, image->header.e_entry};
    return hook->next || fail(error, "it is a program without an entry point");
  }
  *hook = (struct start_hook){is_linked_with_glibc(image) ? START_AS_INIT : START_AS_BARE_INIT, 0};
  image_dynamic_value(image, DT_INIT, &hook->next);
  return find_init_entry(image) != NO_INDEX ||
         fail(error, "its dynamic section has no room for an initializer");
}

void container_set_start(struct container *container, uint64_t address) {
  if (starts_at_entry(container)) {
    container->entry = address;
    return;
  }
  size_t index = find_init_entry(container->image);
  container_set_dynamic(container, index, DT_INIT, address);
  if (index == container->image->dynamic.count)
    container_set_dynamic(container, index + 1, DT_NULL, 0);
}
