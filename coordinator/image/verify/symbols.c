#include <libelf.h>

#include "common/base/cursor.h"
#include "common/elf/symbols.h"
#include "coordinator/image/verify/comparison.h"

enum {
  HASH_WORD = sizeof(Elf64_Word),
  END_OF_CHAIN = 1,
};

// Sections that are not loaded drop out of the numbering.
bool compare_symbols(const struct comparison *files, const struct section *table,
                     const struct section *twin) {
  size_t section_count = files->input->sections.count;
  uint16_t *numbers = arena_new_array(files->arena, uint16_t, section_count);
  for (size_t i = 1, loaded = 0; i < section_count; i++)
    numbers[i] =
        (uint16_t)(files->input->sections.items[i].header.sh_flags & SHF_ALLOC ? ++loaded : i);
  for (size_t i = 0; i < table->bytes.size / sizeof(Elf64_Sym); i++) {
    Elf64_Sym before = symbol_entry(table->bytes, i);
    Elf64_Sym after = symbol_entry(twin->bytes, i);
    if (before.st_shndx < section_count)
      before.st_shndx = numbers[before.st_shndx];
    if (memcmp(&before, &after, sizeof before) != 0)
      return fail(files->error, "dynamic symbol %zu changed", i);
  }
  return true;
}

// A loader must find `count` entries after the input's symbols, each for new code and with a name.
static bool read_added_names(const struct comparison *files, size_t count, text_vector *names) {
  const struct section *table = image_section_of_type(files->output, SHT_DYNSYM);
  if (!table || table->header.sh_link >= files->output->sections.count)
    return false;
  struct bytes strings = files->output->sections.items[table->header.sh_link].bytes;
  struct bytes added = image_bytes_at(files->output, table->header.sh_addr + table->bytes.size);
  if (added.size / sizeof(Elf64_Sym) < count)
    return false;
  for (size_t i = 0; i < count; i++) {
    Elf64_Sym symbol = symbol_entry(added, i);
    const struct section *code = image_section_at(files->output, symbol.st_value);
    const char *name = string_at(strings, symbol.st_name);
    if (!name || !code || !(code->header.sh_flags & SHF_EXECINSTR) ||
        image_bytes_at(files->input, symbol.st_value).size)
      return false;
    vector_push(files->arena, names, name);
  }
  return true;
}

static uint32_t word_at(struct bytes table, size_t index) {
  return (uint32_t)load_le(table.data + index * HASH_WORD, HASH_WORD);
}

// The last chain goes on, and none of its new words is the hash of its symbol's name.
static bool extends_gnu_hash(struct bytes old, struct bytes new, const text_vector *names) {
  size_t last = old.size / HASH_WORD - 1;
  bool right = !memcmp(old.data, new.data, last * HASH_WORD) &&
               word_at(old, last) == (word_at(new, last) | END_OF_CHAIN) &&
               !(word_at(new, last) & END_OF_CHAIN);
  for (size_t i = 0; i < names->count; i++) {
    uint32_t word = word_at(new, last + 1 + i);
    right &= (word ^ (uint32_t)elf_gnu_hash(names->items[i])) > END_OF_CHAIN &&
             (word & END_OF_CHAIN) == (i + 1 == names->count);
  }
  return right;
}

// Only the count rises. No bucket or link leads to the new entries.
static bool extends_hash(struct bytes old, struct bytes new, size_t count) {
  const size_t header = 2 * (size_t)HASH_WORD;
  return word_at(new, 0) == word_at(old, 0) && word_at(new, 1) == word_at(old, 1) + count &&
         !memcmp(old.data + header, new.data + header, old.size - header);
}

// There is one for each word by which a table has grown.
static bool find_added_names(const struct comparison *files, const char *table, struct bytes old,
                             struct bytes new, text_vector *names) {
  if (new.size < old.size + HASH_WORD)
    return fail(files->error, "%s changed, though it has no more entries", table);
  return (old.size >= 2 * (size_t)HASH_WORD &&
          read_added_names(files, (new.size - old.size) / HASH_WORD, names)) ||
         fail(files->error, "an added dynamic symbol names no copy");
}

bool compare_extended_hash(const struct comparison *files, const struct section *table,
                           const struct section *twin) {
  text_vector names = {0};
  return find_added_names(files, table->name, table->bytes, twin->bytes, &names) &&
         (extends_hash(table->bytes, twin->bytes, names.count) ||
          fail(files->error, "look-ups in %s may end differently", table->name));
}

struct gnu_hash {
  uint32_t bucket_count;
  uint32_t first_symbol;
  uint32_t filter_words;
  uint32_t shift;
  struct bytes filter;
  struct bytes rest; // Buckets and chains.
};

static bool read_gnu_hash(struct bytes bytes, struct gnu_hash *table) {
  struct cursor cursor = cursor_over(bytes, ".gnu.hash");
  table->bucket_count = cursor_u32(&cursor);
  table->first_symbol = cursor_u32(&cursor);
  table->filter_words = cursor_u32(&cursor);
  table->shift = cursor_u32(&cursor);
  table->filter = cursor_bytes(&cursor, table->filter_words * sizeof(uint64_t));
  table->rest = cursor_bytes(&cursor, cursor_left(&cursor));
  return !cursor.failed && table->filter.data && table->rest.data;
}

// As glibc and musl test it.
static bool passes_filter(const struct gnu_hash *table, uint32_t hash) {
  size_t index = (hash >> 6) & (table->filter_words - 1);
  uint64_t word = load_le(table->filter.data + index * sizeof word, sizeof word);
  return word >> (hash & 63) & word >> (hash >> table->shift & 63) & 1;
}

// A name that no symbol has is not found, whether or not it passes.
static bool filters_alike(const struct comparison *files, const struct gnu_hash *old,
                          const struct gnu_hash *new) {
  if (old->shift == new->shift && bytes_equal(old->filter, new->filter))
    return true;
  symbol_vector symbols = sound_symbols(files->input, SHT_DYNSYM, files->arena);
  bool alike = symbols.count && old->filter_words && old->shift < 32 && new->shift < 32 &&
               __builtin_popcount(new->filter_words) == 1;
  for (size_t i = old->first_symbol; alike && i < symbols.count; i++) {
    uint32_t hash = (uint32_t)elf_gnu_hash(symbols.items[i].name);
    alike = passes_filter(old, hash) == passes_filter(new, hash);
  }
  return alike;
}

bool compare_gnu_hash(const struct comparison *files, const struct section *table,
                      const struct section *twin) {
  struct gnu_hash old, new;
  text_vector names = {0};
  bool alike = read_gnu_hash(table->bytes, &old) && read_gnu_hash(twin->bytes, &new) &&
               old.bucket_count == new.bucket_count &&old.first_symbol ==
                   new.first_symbol &&filters_alike(files, &old, &new);
  if (alike && !bytes_equal(old.rest, new.rest)) {
    if (!find_added_names(files, table->name, old.rest, new.rest, &names))
      return false;
    alike = extends_gnu_hash(old.rest, new.rest, &names);
  }
  return alike || fail(files->error, "look-ups in %s may end differently", table->name);
}
