// dladdr(), and so backtrace_symbols(), names an address by the dynamic symbol that covers it.
// It counts the symbols by the hash tables, but compares no hashes, while linkers count them by the
// size of .dynsym. So each copy of exported code gets an entry just beyond .dynsym, which no
// look-up can find: in DT_HASH it is on no chain, and in DT_GNU_HASH it ends the last with a wrong
// hash.
#include <libelf.h>

#include "common/elf/symbols.h"
#include "common/model/address_map.h"
#include "common/writer/symbol_table.h"
#include "coordinator/image/output/layout.h"

enum {
  HASH_WORD = sizeof(Elf64_Word),
  END_OF_CHAIN = 1,
};

// Old code to which dladdr() gives one name.
struct span {
  uint64_t end;
  uint64_t start;
  uint32_t symbol;
};

struct namer {
  struct container *container;
  struct arena *scratch;
  VECTOR(struct span) spans; // Rising and disjoint.
  uint8_t binding;
};

// The section that the tag names, if there is one, must be free to move.
static bool find_table(const struct container *container, int64_t tag, uint32_t type,
                       const struct section **table) {
  const struct image *image = container->image;
  uint64_t address;
  if (!image_dynamic_value(image, tag, &address))
    return true;
  const struct section *section = *table = image_section_at(image, address);
  return section && section->header.sh_type == type && section->header.sh_addr == address &&
         is_free_to_move(container, section);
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

// Code that reads its own tables through _DYNAMIC would come upon the added entries. A loader
// reads its own as it does all others.
static bool find_tables(const struct container *container, struct copy_names *names) {
  const struct image *image = container->image;
  if ((reads_own_tables(image, container->references) && !container->is_interpreter) ||
      !find_table(container, DT_SYMTAB, SHT_DYNSYM, &names->symbols) ||
      !find_table(container, DT_VERSYM, SHT_GNU_versym, &names->versions) ||
      !find_table(container, DT_GNU_HASH, SHT_GNU_HASH, &names->gnu_hash) || !names->symbols ||
      names->symbols != image_section_of_type(image, SHT_DYNSYM))
    return false;
  // Given both, glibc reads only the GNU table, and musl counts by the other.
  if (!(names->gnu_hash && is_linked_with_glibc(image)) &&
      !find_table(container, DT_HASH, SHT_HASH, &names->hash))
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
  struct copy_names *names = &namer->container->names;
  Elf64_Sym old;
  memcpy(&old, names->symbols->bytes.data + span->symbol * sizeof old, sizeof old);
  if (names->entries.count > first) {
    Elf64_Sym *last = vector_last(&names->entries);
    if (last->st_name == old.st_name && last->st_value + last->st_size == address) {
      last->st_size += size;
      return;
    }
  }
  vector_push(namer->container->arena, &names->entries,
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
  size_t first = namer->container->names.entries.count;
  if (!function->pieces[piece].size || !span || span->start >= end)
    return;
  if (span->start <= function->original && span->end >= end) {
    name_range(namer, span, function->pieces[piece].address, function->pieces[piece].size, first);
    return;
  }
  for (struct run_reader reader = run_reader_for(function, piece); run_reader_next(&reader);)
    name_run(namer, &reader.run, first);
}

static void extend(struct container *container, const struct section *table, size_t entry_size) {
  if (table)
    room_evict(&container->room, table, container->arena)->extension =
        container->names.entries.count * entry_size;
}

bool names_plan(struct container *container, const struct address_map *map, struct error *error) {
  struct copy_names *names = &container->names;
  struct arena scratch = {0};
  symbol_vector symbols = {0};
  bool sound = !find_tables(container, names) ||
               image_symbols(container->image, SHT_DYNSYM, &scratch, &symbols, error);
  // Only glibc's walk of the GNU table accepts local symbols.
  bool may_be_local = !names->hash && is_linked_with_glibc(container->image);
  struct namer namer = {container, &scratch, .binding = may_be_local ? STB_LOCAL : STB_WEAK};
  symbol_vector named = list_named_ranges(&symbols, &scratch);
  list_spans(&namer, &named);
  vector_each (function, &map->functions)
    for (enum piece piece = PIECE_HOT; piece < CODE_PIECES; piece++)
      name_piece(&namer, function, piece);
  arena_release(&scratch);
  if (!names->entries.count)
    *names = (struct copy_names){0};
  extend(container, names->symbols, sizeof(Elf64_Sym));
  extend(container, names->versions, sizeof(Elf64_Versym));
  extend(container, names->gnu_hash, HASH_WORD);
  extend(container, names->hash, HASH_WORD);
  return sound;
}

static uint64_t new_offset_of(const struct container *container, const struct section *table) {
  return room_move_of(&container->room, table->header.sh_addr)->to.offset;
}

static bool extend_last_chain(const struct container *container, int output, struct error *error) {
  const struct copy_names *names = &container->names;
  struct bytes strings = container->image->sections.items[names->symbols->header.sh_link].bytes;
  size_t last = names->gnu_hash->bytes.size - HASH_WORD;
  struct buffer words = {.arena = container->arena};
  buffer_integer(&words, load_le(names->gnu_hash->bytes.data + last, HASH_WORD) ^ END_OF_CHAIN,
                 HASH_WORD);
  vector_each (entry, &names->entries) {
    uint32_t wrong =
        ~(uint32_t)elf_gnu_hash(entry->st_name ? string_at(strings, entry->st_name) : "");
    buffer_integer(&words, wrong & ~(uint32_t)END_OF_CHAIN, HASH_WORD);
  }
  words.data[words.size - HASH_WORD] |= END_OF_CHAIN;
  return file_write_at(output, new_offset_of(container, names->gnu_hash) + last,
                       buffer_bytes(&words), error);
}

// The added versions and the added links of DT_HASH are zeros, as the file has them already.
bool names_write(struct container *container, int output, struct error *error) {
  struct copy_names *names = &container->names;
  if (!names->entries.count)
    return true;
  vector_each (entry, &names->entries)
    entry->st_shndx = code_section_at(&container->sections, entry->st_value);
  size_t old_size = names->symbols->bytes.size;
  Elf64_Word count = (Elf64_Word)(old_size / sizeof(Elf64_Sym) + names->entries.count);
  struct bytes entries = {(uint8_t *)names->entries.items,
                          names->entries.count * sizeof(Elf64_Sym)};
  return file_write_at(output, new_offset_of(container, names->symbols) + old_size, entries,
                       error) &&
         (!names->gnu_hash || extend_last_chain(container, output, error)) &&
         (!names->hash || file_write_at(output, new_offset_of(container, names->hash) + HASH_WORD,
                                        (struct bytes){(uint8_t *)&count, sizeof count}, error));
}
