// A name goes where every call arrives. If the old entry jumps to the copy, the name moves there
// and the old code becomes NAME.original. If not, both bear the name. A cold part is NAME.cold.
#include "common/writer/symbol_table.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/elf/debug_data.h"
#include "common/elf/machine.h"
#include "common/elf/symbols.h"
#include "common/model/index_parameters.h"

enum {
  // An entry's patch may start after a landing pad (endbr64, bti).
  LANDING_PAD_SIZE = 4,
};

typedef VECTOR(Elf64_Sym) entry_vector;

struct symbol_writer {
  struct section_table *table;
  const struct address_map *map;
  struct arena *arena;
  const struct section *source;
  bool from_exports;
  bool adds_a_name; // To the copy of an export.
  index_vector numbers;
  const struct symbol **best_names; // For each function of the map.
  address_vector landings; // Sorted. The old addresses at which inlined code passes calls on.
  struct buffer names;
  entry_vector locals;
  entry_vector added; // Local too.
  entry_vector globals;
};

static const struct mapped_patch *entry_patch_of(const struct address_map *map,
                                                 const struct mapped_function *function) {
  size_t index = vector_lower_bound(&map->patches, function->original);
  if (index == map->patches.count)
    return NULL;
  const struct mapped_patch *patch = &map->patches.items[index];
  bool is_at_entry = patch->address - function->original <= LANDING_PAD_SIZE &&
                     patch->function == function->original;
  return is_at_entry && patch->kind == PATCH_ENTRY ? patch : NULL;
}

uint16_t code_section_at(const struct section_table *table, uint64_t address) {
  // The new sections are the last loaded ones.
  for (size_t i = table->sections.count - 1; i; i--) {
    const Elf64_Shdr *header = &table->sections.items[i].header;
    if (header->sh_flags & SHF_EXECINSTR && address - header->sh_addr < header->sh_size)
      return (uint16_t)i;
  }
  return SHN_ABS;
}

// The suffix replaces a symbol's version. After a C++ name it gets a second dot, so that it does
// not demangle to a clone of the function: gdb would stop there too for `break function`.
static uint32_t add_name(struct symbol_writer *writer, const char *name, const char *suffix) {
  uint32_t offset = (uint32_t)writer->names.size;
  buffer_append(&writer->names, name, *suffix ? strcspn(name, "@") : strlen(name));
  if (*suffix && !strncmp(name, "_Z", 2))
    buffer_append(&writer->names, ".", 1);
  buffer_text(&writer->names, suffix);
  return offset;
}

static void add_local(struct symbol_writer *writer, uint32_t name, uint8_t type, uint64_t address,
                      uint64_t size) {
  vector_push(writer->arena, &writer->added,
              (Elf64_Sym){.st_name = name,
                          .st_info = ELF64_ST_INFO(STB_LOCAL, type),
                          .st_shndx = code_section_at(writer->table, address),
                          .st_value = address,
                          .st_size = size});
}

static const struct mapped_function *copy_named_by(const struct symbol_writer *writer,
                                                   const struct symbol *symbol) {
  bool is_label = symbol->type == STT_NOTYPE && symbol->size;
  if (symbol->section == SHN_UNDEF ||
      (symbol->type != STT_FUNC && symbol->type != STT_GNU_IFUNC && !is_label))
    return NULL;
  return vector_find(&writer->map->functions, symbol->address);
}

// Of several aliases, people know the global one with the fewest leading underscores.
static bool is_better_name(const struct symbol *symbol, const struct symbol *best) {
  if (!best || (symbol->binding == STB_LOCAL) != (best->binding == STB_LOCAL))
    return !best || best->binding == STB_LOCAL;
  return strspn(symbol->name, "_") < strspn(best->name, "_");
}

static void name_copy(struct symbol_writer *writer, const struct symbol *symbol,
                      const struct mapped_function *function, Elf64_Sym *entry) {
  const struct symbol **best = &writer->best_names[function - writer->map->functions.items];
  if (is_better_name(symbol, *best))
    *best = symbol;
  const struct mapped_piece hot = piece_past_gate(function);
  if (!hot.size)
    return;
  writer->adds_a_name = true;
  if (!entry_patch_of(writer->map, function)) {
    add_local(writer, entry->st_name, STT_FUNC, hot.address, hot.size);
    return;
  }
  entry->st_value = hot.address;
  entry->st_size = hot.size;
  entry->st_shndx = code_section_at(writer->table, hot.address);
}

// False for a symbol of an unloaded section, which means nothing once a file is linked.
static bool follow_section(const struct symbol_writer *writer, Elf64_Sym *entry) {
  if (entry->st_shndx == SHN_UNDEF || entry->st_shndx >= SHN_LORESERVE)
    return true;
  if (entry->st_shndx >= writer->numbers.count || !writer->numbers.items[entry->st_shndx])
    return false;
  entry->st_shndx = (uint16_t)writer->numbers.items[entry->st_shndx];
  const struct output_section *section = &writer->table->sections.items[entry->st_shndx];
  const Elf64_Shdr *old = &section->origin->header;
  if (entry->st_value - old->sh_addr < old->sh_size)
    entry->st_value += section->header.sh_addr - old->sh_addr;
  return true;
}

static void carry_symbol(struct symbol_writer *writer, const struct symbol *symbol) {
  Elf64_Sym entry = symbol_entry(writer->source->bytes, symbol->index);
  if (!symbol->index || !follow_section(writer, &entry))
    return;
  if (writer->from_exports) {
    if (symbol->section == SHN_UNDEF || !*symbol->name)
      return;
    entry.st_name = add_name(writer, symbol->name, "");
  }
  const struct mapped_function *function = copy_named_by(writer, symbol);
  if (function)
    name_copy(writer, symbol, function, &entry);
  entry_vector *list = symbol->binding == STB_LOCAL ? &writer->locals : &writer->globals;
  vector_push(writer->arena, list, entry);
}

static void find_landings(struct symbol_writer *writer) {
  vector_each (function, &writer->map->functions)
    for (enum piece piece = PIECE_HOT; piece < CODE_PIECES; piece++)
      for (struct run_reader reader = run_reader_for(function, piece); run_reader_next(&reader);)
        if (reader.run.kind == RUN_PASS_ON)
          vector_push(writer->arena, &writer->landings, reader.run.original);
  vector_sort(&writer->landings);
}

// The name starts anew wherever a call comes in. gdb's `step` runs on to the start of the symbol
// that it has come into, and would never get there.
static void name_cold_part(struct symbol_writer *writer, const struct mapped_function *function,
                           uint32_t name) {
  const struct mapped_piece *cold = &function->pieces[PIECE_COLD];
  uint64_t start = cold->address;
  struct run_reader reader = run_reader_for(function, PIECE_COLD);
  while (writer->landings.count && run_reader_next(&reader)) {
    const struct run *run = &reader.run;
    address_vector inside;
    vector_slice(&inside, &writer->landings, run->original,
                 run->original + (run->kind == RUN_COPY ? run->size : 1));
    vector_each (original, &inside) {
      uint64_t landing = run->address + (*original - run->original);
      if (landing == start || run->inlined_at || run->kind == RUN_JUMP)
        continue;
      add_local(writer, name, STT_FUNC, start, landing - start);
      start = landing;
    }
  }
  add_local(writer, name, STT_FUNC, start, cold->address + cold->size - start);
}

static void name_other_parts(struct symbol_writer *writer, const struct mapped_function *function,
                             const struct symbol *best) {
  const struct mapped_piece hot = piece_past_gate(function);
  const struct mapped_piece *cold = &function->pieces[PIECE_COLD];
  char made_up[sizeof "function_0123456789abcdef"];
  snprintf(made_up, sizeof made_up, "function_%" PRIx64, function->original);
  const char *name = best ? best->name : made_up;
  if (!best && hot.size)
    add_local(writer, add_name(writer, name, ""), STT_FUNC, hot.address, hot.size);
  uint64_t gate = function->pieces[PIECE_HOT].address;
  if (gate < hot.address)
    add_local(writer, add_name(writer, name, ".gate"), STT_FUNC, gate, hot.address - gate);
  if (cold->size)
    name_cold_part(writer, function, add_name(writer, name, hot.size ? ".cold" : ""));
  if (best && hot.size && entry_patch_of(writer->map, function))
    add_local(writer, add_name(writer, name, ".original"), STT_FUNC, function->original,
              best->size);
}

static void mark_new_code(struct symbol_writer *writer) {
  const char *mark = machine_for(writer->table->header.e_machine)->code_symbol;
  vector_each (section, &writer->table->sections) {
    const Elf64_Shdr *header = &section->header;
    if (section->origin || !(header->sh_flags & SHF_EXECINSTR))
      continue;
    if (mark)
      add_local(writer, add_name(writer, mark, ""), STT_NOTYPE, header->sh_addr, 0);
    if (!strcmp(section->name, RUNTIME_TEXT_SECTION))
      add_local(writer, add_name(writer, "bfarm_start_counting", ""), STT_FUNC, header->sh_addr,
                header->sh_size);
    if (!strcmp(section->name, INDEX_TEXT_SECTION))
      add_local(writer, add_name(writer, "bfarm_index_symbols", ""), STT_FUNC, header->sh_addr,
                header->sh_size);
  }
}

static void put_tables(struct symbol_writer *writer) {
  struct section_table *table = writer->table;
  entry_vector *all = &writer->locals;
  vector_append(writer->arena, all, writer->added.items, writer->added.count);
  uint32_t first_global = (uint32_t)all->count;
  vector_append(writer->arena, all, writer->globals.items, writer->globals.count);
  size_t size = all->count * sizeof(Elf64_Sym);
  struct bytes entries = {arena_copy(table->arena, all->items, size), size};
  struct bytes names = bytes_copy(table->arena, buffer_bytes(&writer->names));
  section_table_put(table, ".symtab", SHT_SYMTAB, entries);
  struct output_section *strings = section_table_put(table, ".strtab", SHT_STRTAB, names);
  Elf64_Shdr *header = &section_table_put(table, ".symtab", SHT_SYMTAB, entries)->header;
  header->sh_link = (uint32_t)(strings - table->sections.items);
  header->sh_info = first_global;
  header->sh_entsize = sizeof(Elf64_Sym);
  header->sh_addralign = sizeof(uint64_t);
}

static void write_symbols(struct symbol_writer *writer, const struct image *image,
                          const symbol_vector *symbols) {
  const struct address_map *map = writer->map;
  struct bytes old_names = image->sections.items[writer->source->header.sh_link].bytes;
  if (!writer->from_exports)
    buffer_append(&writer->names, old_names.data, old_names.size);
  buffer_text(&writer->names, "");
  vector_push(writer->arena, &writer->locals, (Elf64_Sym){0});
  // A nameless file symbol keeps the added locals from being taken for the last source file's.
  vector_push(writer->arena, &writer->added,
              (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_LOCAL, STT_FILE), .st_shndx = SHN_ABS});
  writer->best_names = arena_new_array(writer->arena, const struct symbol *, map->functions.count);
  vector_each (symbol, symbols) {
    carry_symbol(writer, symbol);
  }
  if (has_dwarf(image))
    find_landings(writer);
  for (size_t i = 0; i < map->functions.count; i++)
    name_other_parts(writer, &map->functions.items[i], writer->best_names[i]);
  mark_new_code(writer);
  size_t count = writer->locals.count + writer->added.count + writer->globals.count;
  bool is_small = count * sizeof(Elf64_Sym) + writer->names.size <= LARGEST_ADDED_TABLE;
  if (!writer->from_exports || (writer->adds_a_name && is_small))
    put_tables(writer);
}

bool symbol_table_rewrite(struct section_table *table, const struct image *image,
                          const struct address_map *map, struct error *error) {
  uint32_t type = image_section_of_type(image, SHT_SYMTAB) ? SHT_SYMTAB : SHT_DYNSYM;
  const struct section *source = image_section_of_type(image, type);
  if (!source || (type == SHT_DYNSYM && source->bytes.size > LARGEST_ADDED_TABLE / 2))
    return true;
  struct arena scratch = {0};
  struct symbol_writer writer = {.table = table,
                                 .map = map,
                                 .arena = &scratch,
                                 .source = source,
                                 .from_exports = type == SHT_DYNSYM,
                                 .numbers = section_table_renumbering(table, image),
                                 .names.arena = &scratch};
  symbol_vector symbols;
  bool sound = image_symbols(image, type, &scratch, &symbols, error);
  if (sound && symbols.count)
    write_symbols(&writer, image, &symbols);
  arena_release(&scratch);
  return sound;
}
