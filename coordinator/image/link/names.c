// dladdr(), and so backtrace_symbols(), names an address by the dynamic symbol that covers it.
// It counts the symbols by the hash tables, but compares no hashes, while linkers count them by the
// size of .dynsym. So each copy of exported code gets an entry just beyond .dynsym, which no
// look-up can find: in DT_HASH it is on no chain, and in DT_GNU_HASH it ends the last with a wrong
// hash.
#include <libelf.h>

#include "common/elf/symbols.h"
#include "common/writer/symbol_table.h"
#include "coordinator/image/link/linker.h"

enum {
  HASH_WORD = sizeof(Elf64_Word),
  END_OF_CHAIN = 1,
};

struct copy_names {
  struct output *output;
  VECTOR(Elf64_Sym) entries;
  // The tables that are extended for them. The last three may be NULL.
  const struct section *symbols;
  const struct section *versions;
  const struct section *gnu_hash;
  const struct section *hash;
};

// Old code to which dladdr() gives one name.
struct span {
  uint64_t end;
  uint64_t start;
  uint32_t symbol;
};

struct namer {
  struct copy_names *names;
  struct arena *arena;
  struct arena *scratch;
  VECTOR(struct span) spans; // Rising and disjoint.
  uint8_t binding;
};

// The section that the tag names, if there is one, must be free to move.
static bool find_table(const struct linker *linker, int64_t tag, uint32_t type,
                       const struct section **table) {
  const struct image *image = linker->job->image;
  uint64_t address;
  if (!image_dynamic_value(image, tag, &address))
    return true;
  const struct section *section = *table = image_section_at(image, address);
  return section && section->header.sh_type == type && section->header.sh_addr == address &&
         is_free_to_move(linker->output, section);
}

// Whether the table's last word is that of the last symbol, and ends a chain.
static bool ends_with_symbols(struct bytes gnu_hash, uint64_t count) {
  struct cursor cursor = cursor_over(gnu_hash, ".gnu.hash");
  uint64_t buckets = cursor_u32(&cursor);
  uint64_t first = cursor_u32(&cursor);
  uint64_t filter_words = cursor_u32(&cursor);
  cursor_u32(&cursor);
  return !cursor.failed && first < count &&
         cursor_left(&cursor) ==
             filter_words * sizeof(uint64_t) + (buckets + count - first) * HASH_WORD &&
         gnu_hash.data[gnu_hash.size - HASH_WORD] & END_OF_CHAIN;
}

static bool counts_symbols(struct bytes hash, uint64_t count) {
  struct cursor cursor = cursor_over(hash, ".hash");
  uint64_t buckets = cursor_u32(&cursor);
  return cursor_u32(&cursor) == count && cursor_left(&cursor) == (buckets + count) * HASH_WORD;
}

// Code that reads its own tables through _DYNAMIC would come upon the added entries.
static bool find_tables(const struct linker *linker, struct copy_names *names) {
  const struct image *image = linker->job->image;
  if (inspects_own_tables(linker->output) ||
      !find_table(linker, DT_SYMTAB, SHT_DYNSYM, &names->symbols) ||
      !find_table(linker, DT_VERSYM, SHT_GNU_versym, &names->versions) ||
      !find_table(linker, DT_GNU_HASH, SHT_GNU_HASH, &names->gnu_hash) || !names->symbols ||
      names->symbols != image_section_of_type(image, SHT_DYNSYM))
    return false;
  // Given both, glibc reads only the GNU table, and musl counts by the other.
  if (!(names->gnu_hash && is_linked_with_glibc(image)) &&
      !find_table(linker, DT_HASH, SHT_HASH, &names->hash))
    return false;
  uint64_t count = names->symbols->bytes.size / sizeof(Elf64_Sym);
  return (names->gnu_hash || names->hash) &&
         (!names->versions || names->versions->bytes.size == count * sizeof(Elf64_Versym)) &&
         (!names->gnu_hash || ends_with_symbols(names->gnu_hash->bytes, count)) &&
         (!names->hash || counts_symbols(names->hash->bytes, count));
}

// By address, and at one address with the first of the table last.
static symbol_vector list_named_ranges(const symbol_vector *symbols, struct arena *arena) {
  symbol_vector named = {0};
  for (size_t i = symbols->count; i--;) {
    const struct symbol *symbol = &symbols->items[i];
    if (symbol->size && symbol->section != SHN_UNDEF && symbol->section != SHN_ABS &&
        symbol->type != STT_TLS && symbol->binding != STB_LOCAL)
      vector_push(arena, &named, *symbol);
  }
  vector_sort(&named);
  return named;
}

// Of the symbols that cover an address, the one that starts last wins, and of those the first.
static void list_spans(struct namer *namer, const symbol_vector *named) {
  symbol_vector open = {0};
  for (size_t i = 0; i < named->count; i++) {
    uint64_t start = named->items[i].address;
    uint64_t next = i + 1 < named->count ? named->items[i + 1].address : UINT64_MAX;
    vector_push(namer->scratch, &open, named->items[i]);
    while (open.count && start < next) {
      const struct symbol *winner = vector_last(&open);
      uint64_t end = min_u64(add_saturating(winner->address, winner->size), next);
      if (start < end)
        vector_push(namer->scratch, &namer->spans, {end, start, winner->index});
      start = max_u64(start, end);
      open.count -= end < next;
    }
  }
}

// The first span that ends above `address`, or NULL.
static const struct span *span_from(const struct namer *namer, uint64_t address) {
  size_t index = vector_lower_bound(&namer->spans, address + 1);
  return index < namer->spans.count ? &namer->spans.items[index] : NULL;
}

// Without a type, so that programs that list a library's functions pass over it. `first` is the
// index of the piece's first entry.
static void name_range(struct namer *namer, const struct span *span, uint64_t address,
                       uint64_t size, size_t first) {
  struct copy_names *names = namer->names;
  Elf64_Sym old = symbol_entry(names->symbols->bytes, span->symbol);
  if (names->entries.count > first) {
    Elf64_Sym *last = vector_last(&names->entries);
    if (last->st_name == old.st_name && last->st_value + last->st_size == address) {
      last->st_size += size;
      return;
    }
  }
  vector_push(namer->arena, &names->entries,
              {.st_name = old.st_name,
               .st_info = (unsigned char)ELF64_ST_INFO(namer->binding, STT_NOTYPE),
               .st_value = address,
               .st_size = size});
}

// Inlined code takes the name of the place of its call, as it does for unwinders.
static void name_run(struct namer *namer, const struct run *run, size_t first) {
  bool is_bytewise = run->kind == RUN_COPY && !run->inlined_at;
  uint64_t start = run->inlined_at ? run->inlined_at : run->original;
  uint64_t end = start + (is_bytewise ? run->size : 1);
  for (const struct span *span = span_from(namer, start); span && span->start < end;
       span = span_from(namer, span->end)) {
    uint64_t from = max_u64(span->start, start);
    name_range(namer, span, run->address + (from - start),
               is_bytewise ? min_u64(span->end, end) - from : run->size, first);
  }
}

static void name_piece(struct namer *namer, const struct mapped_function *function,
                       enum piece piece) {
  const struct span *span = span_from(namer, function->original);
  uint64_t end = function->original + function->original_size;
  size_t first = namer->names->entries.count;
  if (!function->pieces[piece].size || !span || span->start >= end)
    return;
  if (span->start <= function->original && span->end >= end) {
    name_range(namer, span, function->pieces[piece].address, function->pieces[piece].size, first);
    return;
  }
  for (struct run_reader reader = run_reader_for(function, piece); run_reader_next(&reader);)
    name_run(namer, &reader.run, first);
}

// Leaves `names` without tables if there is nothing to add to them.
static bool list_names(struct linker *linker, struct copy_names *names) {
  const struct image *image = linker->job->image;
  struct arena scratch = {0};
  symbol_vector symbols = {0};
  bool sound = !find_tables(linker, names) ||
               image_symbols(image, SHT_DYNSYM, &scratch, &symbols, linker->error);
  // Only glibc's walk of the GNU table accepts local symbols.
  bool may_be_local = !names->hash && is_linked_with_glibc(image);
  struct namer namer = {names, &linker->contents, &scratch,
                        .binding = may_be_local ? STB_LOCAL : STB_WEAK};
  symbol_vector named = list_named_ranges(&symbols, &scratch);
  list_spans(&namer, &named);
  vector_each (function, &linker->linked->map.functions)
    for (enum piece piece = PIECE_HOT; piece < CODE_PIECES; piece++)
      name_piece(&namer, function, piece);
  arena_release(&scratch);
  if (!names->entries.count)
    *names = (struct copy_names){0};
  return sound;
}

// Sections get their numbers only once all are planned.
static bool write_names(const struct chunk *chunk, int file, struct error *error) {
  struct copy_names *names = chunk->context;
  vector_each (entry, &names->entries)
    entry->st_shndx = code_section_at(output_sections(names->output), entry->st_value);
  return file_write_at(file, chunk->offset,
                       (struct bytes){(uint8_t *)names->entries.items, chunk->size}, error);
}

bool plan_names(struct linker *linker, struct chunk *chunk) {
  struct copy_names *names = linker->names = arena_new(linker->arena, struct copy_names);
  if (!list_names(linker, names))
    return false;
  names->output = linker->output;
  chunk->follows = names->symbols;
  chunk->size = names->entries.count * sizeof(Elf64_Sym);
  chunk->write = write_names;
  chunk->context = names;
  return true;
}

// They are all zeros.
bool plan_versions_of_names(struct linker *linker, struct chunk *chunk) {
  chunk->follows = linker->names->versions;
  if (chunk->follows)
    chunk->size = linker->names->entries.count * sizeof(Elf64_Versym);
  return true;
}

// Lets the chunk replace a hash table by a copy that has a zero word more for each name.
static uint8_t *lengthen(struct linker *linker, const struct section *table, struct chunk *chunk) {
  size_t size = table->bytes.size + linker->names->entries.count * HASH_WORD;
  uint8_t *words = arena_array(&linker->contents, size, 1);
  chunk->replaces = table;
  chunk->bytes = (struct bytes){words, size};
  return memcpy(words, table->bytes.data, table->bytes.size);
}

void add_names_to_gnu_hash(struct linker *linker, struct chunk *chunk) {
  const struct copy_names *names = linker->names;
  if (!names->gnu_hash)
    return;
  struct bytes strings = linker->job->image->sections.items[names->symbols->header.sh_link].bytes;
  uint8_t *last =
      lengthen(linker, names->gnu_hash, chunk) + names->gnu_hash->bytes.size - HASH_WORD;
  vector_each (entry, &names->entries) {
    uint32_t wrong =
        ~(uint32_t)elf_gnu_hash(entry->st_name ? string_at(strings, entry->st_name) : "");
    *last ^= END_OF_CHAIN;
    last += HASH_WORD;
    store_le(last, wrong | END_OF_CHAIN, HASH_WORD);
  }
}

// Its second word counts the symbols.
bool plan_hash(struct linker *linker, struct chunk *chunk) {
  const struct copy_names *names = linker->names;
  if (names->hash)
    store_le(lengthen(linker, names->hash, chunk) + HASH_WORD,
             names->symbols->bytes.size / sizeof(Elf64_Sym) + names->entries.count, HASH_WORD);
  return true;
}
