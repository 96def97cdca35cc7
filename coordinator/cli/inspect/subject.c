#include "coordinator/cli/inspect/subject.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/texts.h"
#include "coordinator/text/suggest.h"

// An output's name for old code whose entry jumps to the copy.
#define OLD_CODE_SUFFIX ".original"
#define HEX_DIGITS "0123456789abcdefABCDEF"

enum {
  MOST_HEX_DIGITS = 16,
  MOST_LISTED_MATCHES = 6,
};

static bool read_map(struct subject *subject, struct error *error) {
  subject->is_output = image_section_named(&subject->image, ADDRESS_MAP_SECTION);
  if (!subject->is_output)
    return true;
  if (!address_map_read(&subject->image, &subject->arena, &subject->map, error))
    return false;
  subject->index = map_index_build(&subject->map, &subject->arena);
  return true;
}

// Names are a convenience, so damage in them is passed over.
static void read_names(struct subject *subject) {
  struct arena *arena = &subject->arena;
  struct error ignored;
  debug_file_find(&subject->image, subject->root, subject->inside, arena, &subject->debug,
                  &ignored);
  bool use_debug = subject->debug.path && image_section_of_type(&subject->debug.image, SHT_SYMTAB);
  subject->names = function_names(use_debug ? &subject->debug.image : &subject->image, arena);
  if (!image_relocations(&subject->image, arena, &subject->relocations, &ignored) ||
      !image_symbols(&subject->image, SHT_DYNSYM, arena, &subject->imports, &ignored))
    subject->relocations.count = 0;
}

bool subject_open(const struct location *location, struct subject *subject, struct error *error) {
  const char *path = location->path;
  *subject = (struct subject){.path = path,
                              .root = location->root,
                              .inside = location->inside,
                              .name.path = location->absolute};
  if (!image_open(location->absolute, &subject->image, error))
    return fail_within(error, "%s", path);
  if (!file_digest(subject->image.file.descriptor, &subject->name.digest, error) ||
      (!subject->image.debug_only && !read_map(subject, error))) {
    subject_close(subject);
    return fail_within(error, "%s", path);
  }
  read_names(subject);
  return true;
}

void subject_close(struct subject *subject) {
  debug_file_close(&subject->debug);
  image_close(&subject->image);
  arena_release(&subject->arena);
}

uint64_t subject_original(const struct subject *subject, uint64_t address) {
  const struct mapped_function *function = NULL;
  struct run run;
  bool is_copy = subject->is_output && map_index_find(subject->index, address, &function, &run);
  return is_copy ? run_original(&run, address) : address;
}

const struct mapped_function *subject_moved_function(const struct subject *subject,
                                                     uint64_t address) {
  const struct mapped_function *function = vector_floor(&subject->map.functions, address);
  return function && address - function->original < function->original_size ? function : NULL;
}

const struct mapped_patch *subject_patch_in(const struct subject *subject, uint64_t address,
                                            uint64_t size) {
  size_t after = vector_lower_bound(&subject->map.patches, add_saturating(address, size));
  const struct mapped_patch *patch = after ? &subject->map.patches.items[after - 1] : NULL;
  return patch && patch->address + patch->size > address ? patch : NULL;
}

// Without a symbol version, or the mark of old code.
static size_t plain_length(const char *name) {
  size_t length = strcspn(name, "@");
  size_t suffix = strlen(OLD_CODE_SUFFIX);
  bool is_old = length > suffix && !strncmp(name + length - suffix, OLD_CODE_SUFFIX, suffix);
  return is_old ? length - suffix : length;
}

const char *subject_symbol_at(const struct subject *subject, uint64_t address,
                              struct arena *arena) {
  const struct function_name *name = function_name_around(&subject->names, address);
  if (!name)
    return NULL;
  const char *text = arena_format(arena, "%.*s", (int)plain_length(name->text), name->text);
  if (address == name->address)
    return text;
  return arena_format(arena, "%s+%#" PRIx64, text, address - name->address);
}

const char *subject_import_at(const struct subject *subject, uint64_t slot) {
  const struct relocation *relocation = vector_find(&subject->relocations, slot);
  if (!relocation || !relocation->symbol || relocation->symbol >= subject->imports.count)
    return NULL;
  return subject->imports.items[relocation->symbol].name;
}

bool parse_hexadecimal(const char *text, uint64_t *value) {
  if (!strncasecmp(text, "0x", strlen("0x")))
    text += strlen("0x");
  size_t zeros = strspn(text, "0");
  if (!*text || text[strspn(text, HEX_DIGITS)] || strlen(text + zeros) > MOST_HEX_DIGITS)
    return false;
  *value = strtoull(text, NULL, 16);
  return true;
}

struct match {
  uint64_t original;
  uint64_t address;
};

struct name_search {
  const struct subject *subject;
  struct arena *arena;
  struct suggestion suggestion;
  VECTOR(struct match) matches;
  text_vector containing; // Names that the given one is a part of, such as mangled ones.
};

// A function and its copy may bear one name. The copy wins, since that is what runs.
static void add_match(struct name_search *search, uint64_t address) {
  uint64_t original = subject_original(search->subject, address);
  vector_each (match, &search->matches)
    if (match->original == original) {
      match->address = max_u64(match->address, address);
      return;
    }
  vector_push(search->arena, &search->matches, {original, address});
}

static void search_table(struct name_search *search, const struct image *image, uint32_t type) {
  const char *given = search->suggestion.given;
  symbol_vector symbols = sound_symbols(image, type, search->arena);
  vector_each (symbol, &symbols) {
    if (symbol->section == SHN_UNDEF || (symbol->type != STT_FUNC && symbol->type != STT_GNU_IFUNC))
      continue;
    if (!strncmp(symbol->name, given, strlen(given)) && strchr("@", symbol->name[strlen(given)]))
      add_match(search, symbol->address);
    else if (strstr(symbol->name, given) && !strstr(symbol->name, OLD_CODE_SUFFIX))
      vector_push(search->arena, &search->containing, symbol->name);
    else
      suggestion_offer(&search->suggestion, symbol->name);
  }
}

static const char *join_some(const text_vector *texts, struct arena *arena) {
  const char *joined = texts_join(arena, texts, MOST_LISTED_MATCHES, ", ");
  return texts->count > MOST_LISTED_MATCHES
             ? arena_format(arena, "%s and %zu more", joined, texts->count - MOST_LISTED_MATCHES)
             : joined;
}

static bool explain_search(struct name_search *search, struct error *error) {
  const char *given = search->suggestion.given;
  struct arena *arena = search->arena;
  text_vector addresses = {0};
  vector_each (match, &search->matches)
    vector_push(arena, &addresses, arena_format(arena, "%#" PRIx64, match->original));
  if (addresses.count)
    return fail(error, "%zu functions are named %s; give one's address: %s", addresses.count, given,
                join_some(&addresses, arena));
  texts_sort(&search->containing);
  const char *hint = "";
  if (search->containing.count)
    hint = arena_format(arena, "; similar names: %s", join_some(&search->containing, arena));
  else if (search->suggestion.nearest)
    hint = arena_format(arena, "; did you mean %s?", search->suggestion.nearest);
  else if (!image_section_of_type(&search->subject->image, SHT_SYMTAB))
    hint = "; the file is stripped, so give an address";
  return fail(error, "no function is named %s%s", given, hint);
}

bool subject_find(const struct subject *subject, const char *place, struct arena *arena,
                  uint64_t *address, struct error *error) {
  if (*place == '0' && parse_hexadecimal(place, address))
    return true;
  const char *plus = strrchr(place, '+');
  uint64_t offset = 0;
  const char *name = plus && parse_hexadecimal(plus + 1, &offset)
                         ? arena_format(arena, "%.*s", (int)(plus - place), place)
                         : place;
  *address = offset;
  // backtrace_symbols() writes "+0x1a2b" where it has no name.
  if (!*name)
    return plus || fail(error, "give a function's name or an address");

  struct name_search search = {subject, arena, .suggestion.given = name};
  search_table(&search, &subject->image, SHT_SYMTAB);
  search_table(&search, &subject->image, SHT_DYNSYM);
  if (subject->debug.path)
    search_table(&search, &subject->debug.image, SHT_SYMTAB);
  if (search.matches.count == 1) {
    *address += search.matches.items[0].address;
    return true;
  }
  // "add" and "face" are names first.
  return (!search.matches.count && strpbrk(place, "0123456789") &&
          parse_hexadecimal(place, address)) ||
         explain_search(&search, error);
}
