#include <libelf.h>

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

bool compare_extended_hash(const struct comparison *files, const struct section *table,
                           const struct section *twin) {
  if (twin->bytes.size < table->bytes.size + HASH_WORD)
    return fail(files->error, "%s changed, though it has no more entries", table->name);
  size_t count = (twin->bytes.size - table->bytes.size) / HASH_WORD;
  text_vector names = {0};
  if (table->bytes.size < 2 * (size_t)HASH_WORD || !read_added_names(files, count, &names))
    return fail(files->error, "an added dynamic symbol names no copy");
  return (table->header.sh_type == SHT_GNU_HASH
              ? extends_gnu_hash(table->bytes, twin->bytes, &names)
              : extends_hash(table->bytes, twin->bytes, count)) ||
         fail(files->error, "look-ups in %s may end differently", table->name);
}
