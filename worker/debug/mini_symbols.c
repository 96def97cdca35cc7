// .dynsym names an exported function's old entry alone, so the name of its copy has to join those
// of the MiniDebugInfo. Both tables are merged into the one that the image had before it was
// stripped.
#include "common/elf/symbols.h"
#include "common/writer/symbol_table.h"
#include "worker/debug/mini.h"

struct merger {
  struct arena *arena;
  struct buffer entries;
  struct buffer names;
  address_vector known; // A key for each symbol of the MiniDebugInfo, sorted.
};

// Only .symtab spells a version out in the name.
static uint64_t key_of(const struct symbol *symbol) {
  return hash_of(symbol->name, strcspn(symbol->name, "@"), symbol->address);
}

static Elf64_Sym entry_of(const struct section *table, const struct symbol *symbol) {
  Elf64_Sym entry;
  memcpy(&entry, table->bytes.data + symbol->index * sizeof entry, sizeof entry);
  return entry;
}

// The symbols get the section numbers of `image`, through the sections that continue both.
static bool add_own(struct merger *merger, const struct section_table *table,
                    const struct image *image, const struct image *mini, struct error *error) {
  symbol_vector symbols;
  if (!image_symbols(mini, SHT_SYMTAB, merger->arena, &symbols, error))
    return false;
  const struct section *source = image_section_of_type(mini, SHT_SYMTAB);
  if (!source)
    return true;
  struct bytes names = mini->sections.items[source->header.sh_link].bytes;
  buffer_append(&merger->names, names.data, names.size);
  index_vector numbers = section_table_renumbering(table, mini);
  vector_each (symbol, &symbols) {
    Elf64_Sym entry = entry_of(source, symbol);
    if (entry.st_shndx != SHN_UNDEF && entry.st_shndx < SHN_LORESERVE) {
      uint32_t number = entry.st_shndx < numbers.count ? numbers.items[entry.st_shndx] : 0;
      if (!number)
        continue;
      entry.st_shndx = (uint16_t)(table->sections.items[number].origin - image->sections.items);
    }
    if (symbol->index)
      buffer_append(&merger->entries, &entry, sizeof entry);
    vector_push(merger->arena, &merger->known, key_of(symbol));
  }
  vector_sort(&merger->known);
  return true;
}

static bool is_known(const struct merger *merger, const struct symbol *symbol) {
  return vector_find(&merger->known, key_of(symbol));
}

static bool add_exports(struct merger *merger, const struct image *image,
                        const struct address_map *map, enum export_choice choice,
                        struct error *error) {
  symbol_vector symbols;
  if (!image_symbols(image, SHT_DYNSYM, merger->arena, &symbols, error))
    return false;
  const struct section *source = image_section_of_type(image, SHT_DYNSYM);
  buffer_text(&merger->names, "");
  if (!source)
    return true;
  vector_each (symbol, &symbols) {
    if (symbol->section == SHN_UNDEF || !*symbol->name || is_known(merger, symbol) ||
        (choice == COPIED_EXPORTS && !vector_find(&map->functions, symbol->address)))
      continue;
    Elf64_Sym entry = entry_of(source, symbol);
    entry.st_name = (uint32_t)merger->names.size;
    buffer_text(&merger->names, symbol->name);
    buffer_append(&merger->entries, &entry, sizeof entry);
  }
  return true;
}

// A view of `image` with the merged table as its only one. It owns nothing.
static struct image unstripped(const struct merger *merger, const struct image *image) {
  struct image view = *image;
  view.sections.items = NULL;
  view.sections.count = view.sections.capacity = 0;
  vector_append(merger->arena, &view.sections, image->sections.items, image->sections.count);
  vector_each (section, &view.sections)
    if (section->header.sh_type == SHT_SYMTAB)
      section->header.sh_type = SHT_NULL;
  uint32_t strings = (uint32_t)view.sections.count;
  vector_push(merger->arena, &view.sections,
              {".strtab", {.sh_type = SHT_STRTAB}, buffer_bytes(&merger->names)});
  vector_push(
      merger->arena, &view.sections,
      {".symtab", {.sh_type = SHT_SYMTAB, .sh_link = strings}, buffer_bytes(&merger->entries)});
  return view;
}

bool mini_symbols_put(struct section_table *table, const struct image *image,
                      const struct image *mini, const struct address_map *map,
                      enum export_choice choice, struct error *error) {
  struct arena scratch = {0};
  struct merger merger = {.arena = &scratch, .entries.arena = &scratch, .names.arena = &scratch};
  buffer_append(&merger.entries, &(Elf64_Sym){0}, sizeof(Elf64_Sym));
  bool sound = add_own(&merger, table, image, mini, error) &&
               add_exports(&merger, image, map, choice, error);
  if (sound) {
    struct image view = unstripped(&merger, image);
    sound = symbol_table_rewrite(table, &view, map, error);
  }
  arena_release(&scratch);
  return sound;
}
