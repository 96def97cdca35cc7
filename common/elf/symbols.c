#include "common/elf/symbols.h"

#include <inttypes.h>

#include "common/base/cursor.h"
#include "common/elf/machine.h"

enum {
  WORD_SIZE = 8,
  RELR_BITMAP_WORDS = 63,
  // Android's packed relocations, which lld writes on request.
  DT_ANDROID_REL = 0x6000000f,
  DT_ANDROID_RELA = 0x60000011,
  DT_ANDROID_RELR = 0x6fffe000,
};

bool image_symbols(const struct image *image, uint32_t table_type, struct arena *arena,
                   symbol_vector *symbols, struct error *error) {
  *symbols = (symbol_vector){0};
  const struct section *table = image_section_of_type(image, table_type);
  if (!table)
    return true;
  if (table->header.sh_link >= image->sections.count || table->bytes.size % sizeof(Elf64_Sym))
    return fail(error, "damaged symbol table %s: its size or string table is wrong", table->name);
  struct bytes names = image->sections.items[table->header.sh_link].bytes;
  size_t count = table->bytes.size / sizeof(Elf64_Sym);
  vector_reserve(arena, symbols, count);
  for (uint32_t index = 0; index < count; index++) {
    Elf64_Sym entry = symbol_entry(table->bytes, index);
    const char *name = entry.st_name ? string_at(names, entry.st_name) : "";
    if (!name)
      return fail(error, "damaged symbol table %s: the name of symbol %u lies outside its table",
                  table->name, index);
    symbols->items[symbols->count++] = (struct symbol){
        .address = entry.st_value,
        .size = entry.st_size,
        .name = name,
        .index = index,
        .section = entry.st_shndx,
        .type = ELF64_ST_TYPE(entry.st_info),
        .binding = ELF64_ST_BIND(entry.st_info),
    };
  }
  return true;
}

symbol_vector sound_symbols(const struct image *image, uint32_t table_type, struct arena *arena) {
  symbol_vector symbols;
  struct error ignored;
  return image_symbols(image, table_type, arena, &symbols, &ignored) ? symbols : (symbol_vector){0};
}

bool symbols_import(const symbol_vector *symbols, const char *name) {
  vector_each (symbol, symbols)
    if (symbol->section == SHN_UNDEF && !strcmp(symbol->name, name))
      return true;
  return false;
}

struct relocation_reader {
  const struct image *image;
  const struct machine *machine;
  struct arena *arena;
  relocation_vector *relocations;
  uint64_t symbol_count;
  struct error *error;
};

struct table_place {
  uint64_t address;
  uint64_t size;
};

static struct table_place dynamic_table(const struct image *image, int64_t address, int64_t size) {
  struct table_place table = {0};
  if (image_dynamic_value(image, address, &table.address))
    image_dynamic_value(image, size, &table.size);
  return table;
}

static bool open_table(const struct relocation_reader *reader, struct table_place table,
                       size_t entry_size, struct cursor *cursor) {
  struct bytes bytes = image_bytes_at(reader->image, table.address);
  *cursor = cursor_over((struct bytes){bytes.data, table.size}, "relocations");
  if (table.size > bytes.size || table.size % entry_size)
    return fail(reader->error, "damaged relocations: no table of %" PRIu64 " bytes at %#" PRIx64,
                table.size, table.address);
  return true;
}

static enum relocation_kind classify(const struct machine *machine, uint32_t type) {
  if (type == machine->relative_relocation)
    return RELOCATION_RELATIVE;
  if (type == machine->resolver_relocation)
    return RELOCATION_RESOLVER;
  if (type == machine->absolute_relocation || type == machine->got_relocation)
    return RELOCATION_SYMBOL;
  for (size_t i = 0; i < COUNT_OF(machine->thread_relocations); i++)
    if (type == machine->thread_relocations[i])
      return RELOCATION_THREAD;
  for (size_t i = 0; i < COUNT_OF(machine->other_relocations); i++)
    if (type == machine->other_relocations[i])
      return RELOCATION_OTHER;
  return type == machine->plt_relocation ? RELOCATION_PLT_SLOT : RELOCATION_UNKNOWN;
}

static bool read_rela(const struct relocation_reader *reader, struct table_place table) {
  struct cursor cursor;
  if (!open_table(reader, table, sizeof(Elf64_Rela), &cursor))
    return false;
  relocation_vector *relocations = reader->relocations;
  vector_reserve(reader->arena, relocations, table.size / sizeof(Elf64_Rela));
  while (cursor_left(&cursor)) {
    struct relocation relocation = {.slot = cursor_u64(&cursor)};
    uint32_t type = cursor_u32(&cursor);
    relocation.symbol = cursor_u32(&cursor);
    relocation.value = cursor_u64(&cursor);
    relocation.kind = classify(reader->machine, type);
    if (relocation.symbol && relocation.symbol >= reader->symbol_count)
      return fail(reader->error, "damaged relocation of %#" PRIx64 ": symbol %u does not exist",
                  relocation.slot, relocation.symbol);
    if (type) // Type zero does nothing, on every architecture.
      vector_push(reader->arena, relocations, relocation);
  }
  return true;
}

static bool add_packed(const struct relocation_reader *reader, uint64_t slot) {
  struct bytes bytes = image_bytes_at(reader->image, slot);
  // A sound table names no word twice, which bounds what a damaged one can cost.
  if (bytes.size < WORD_SIZE ||
      reader->relocations->count > reader->image->file.bytes.size / WORD_SIZE)
    return fail(reader->error, "damaged RELR relocation of %#" PRIx64, slot);
  vector_push(reader->arena, reader->relocations,
              (struct relocation){.slot = slot,
                                  .value = load_le(bytes.data, WORD_SIZE),
                                  .kind = RELOCATION_RELATIVE});
  return true;
}

// An even word is a slot. An odd one is a bitmap of the 63 words after those already dealt with.
static bool read_relr(const struct relocation_reader *reader, struct table_place table) {
  struct cursor cursor;
  if (!open_table(reader, table, WORD_SIZE, &cursor))
    return false;
  for (uint64_t next = 0; cursor_left(&cursor);) {
    uint64_t word = cursor_u64(&cursor);
    if (!(word & 1)) {
      if (!add_packed(reader, word))
        return false;
      next = word + WORD_SIZE;
      continue;
    }
    for (uint64_t bits = word >> 1; bits; bits &= bits - 1)
      if (!add_packed(reader, next + WORD_SIZE * (uint64_t)__builtin_ctzll(bits)))
        return false;
    next += (uint64_t)WORD_SIZE * RELR_BITMAP_WORDS;
  }
  return true;
}

// The upper half of a signed pointer's slot says how to sign it, and the lower is the addend.
static bool read_signed_relr(const struct relocation_reader *reader) {
  const struct machine *machine = reader->machine;
  relocation_vector *relocations = reader->relocations;
  size_t first = relocations->count;
  if (machine->signed_relr_tag &&
      !read_relr(reader, dynamic_table(reader->image, machine->signed_relr_tag,
                                       machine->signed_relr_size_tag)))
    return false;
  for (size_t i = first; i < relocations->count; i++) {
    relocations->items[i].kind = RELOCATION_UNKNOWN;
    relocations->items[i].value = (uint32_t)relocations->items[i].value;
  }
  return true;
}

static bool read_dynamic_tables(const struct relocation_reader *reader) {
  static const int64_t unread[] = {DT_RELSZ, DT_ANDROID_REL, DT_ANDROID_RELA, DT_ANDROID_RELR};
  const struct image *image = reader->image;
  for (size_t i = 0; i < COUNT_OF(unread); i++) {
    uint64_t value;
    if (image_dynamic_value(image, unread[i], &value) && value)
      return fail(reader->error, "its relocations are REL or Android-packed, not RELA or RELR");
  }
  struct table_place general = dynamic_table(image, DT_RELA, DT_RELASZ);
  struct table_place plt = dynamic_table(image, DT_JMPREL, DT_PLTRELSZ);
  // Some linkers count the PLT's relocations in both tables.
  if (plt.address - general.address < general.size)
    general.size = plt.address - general.address;
  return read_rela(reader, general) && read_rela(reader, plt) &&
         read_relr(reader, dynamic_table(image, DT_RELR, DT_RELRSZ)) && read_signed_relr(reader);
}

// A static program finds its IRELATIVE relocations by symbols, which only sections outlast.
static bool read_static_tables(const struct relocation_reader *reader) {
  uint64_t end = 0;
  for (size_t i = 0; i < reader->image->sections.count; i++) {
    const struct section *section = &reader->image->sections.items[i];
    const Elf64_Shdr *header = &section->header;
    if (header->sh_type != SHT_RELA || !(header->sh_flags & SHF_ALLOC) || !header->sh_size)
      continue;
    if (header->sh_addr < end)
      return fail(reader->error, "damaged relocations: %s overlaps another table", section->name);
    end = header->sh_addr + header->sh_size;
    if (!read_rela(reader, (struct table_place){header->sh_addr, header->sh_size}))
      return false;
  }
  return true;
}

bool image_relocations(const struct image *image, struct arena *arena,
                       relocation_vector *relocations, struct error *error) {
  *relocations = (relocation_vector){0};
  const struct section *symbols = image_section_of_type(image, SHT_DYNSYM);
  struct relocation_reader reader = {
      .image = image,
      .machine = machine_for(image->header.e_machine),
      .arena = arena,
      .relocations = relocations,
      .symbol_count = symbols ? symbols->bytes.size / sizeof(Elf64_Sym) : 0,
      .error = error,
  };
  if (!reader.machine)
    return fail(error, "unsupported architecture %u", image->header.e_machine);
  if (!(image->dynamic.count ? read_dynamic_tables(&reader) : read_static_tables(&reader)))
    return false;
  vector_sort(relocations);
  return true;
}

relocation_vector sound_relocations(const struct image *image, struct arena *arena) {
  relocation_vector all;
  struct error ignored;
  return image_relocations(image, arena, &all, &ignored) ? all : (relocation_vector){0};
}

bool is_glibc_loader(const symbol_vector *exported) {
  vector_each (symbol, exported)
    if (symbol->section != SHN_UNDEF && !strcmp(symbol->name, "_rtld_global"))
      return true;
  return false;
}
