// At a fixed load address a pointer needs no relocation, so any word of data may be one, and any
// word that equals a function's address may be a mere number. Only in a table of functions, such as
// a vtable, is chance ruled out: several different functions' addresses in a row.
//
// Anywhere, a 32-bit distance from itself may stand for a pointer too.
#include "worker/survey/pointers.h"

enum {
  WORD = sizeof(uint64_t),
  HALF = sizeof(uint32_t),
  FUNCTIONS_IN_A_TABLE = 3,
  // Numbers that people choose tend to be round, and so are no evidence.
  ROUND = 256,
};

struct search {
  const struct input *input;
  struct arena *arena;
  reference_vector *references;
  struct bytes bytes;
  uint64_t address;
  uint64_t code_start;
  uint64_t code_size;
};

static bool is_code(const struct search *search, uint64_t address) {
  return address - search->code_start < search->code_size && input_code_at(search->input, address);
}

static bool starts_function(const struct search *search, uint64_t address) {
  if (address - search->code_start >= search->code_size)
    return false;
  uint32_t region = input_region_at(search->input, address);
  return region != NO_INDEX && search->input->regions.items[region].address == address;
}

static uint64_t word_at(const struct search *search, size_t offset) {
  return load_le(search->bytes.data + offset, WORD);
}

// Whether the words from `first` to `end`, which all lead into code, are surely pointers.
static bool is_function_table(const struct search *search, size_t first, size_t end) {
  uint64_t seen[FUNCTIONS_IN_A_TABLE] = {0};
  size_t distinct = 0;
  for (size_t offset = first; offset < end; offset += WORD) {
    uint64_t word = word_at(search, offset);
    bool fresh = word % ROUND != 0;
    for (size_t i = 0; i < distinct; i++)
      fresh &= seen[i] != word;
    if (!starts_function(search, word))
      distinct = 0;
    else if (fresh)
      seen[distinct++] = word;
    if (distinct == FUNCTIONS_IN_A_TABLE)
      return true;
  }
  return false;
}

// In a long table of numbers, a few in a row may be functions' addresses by chance.
static bool is_mostly_functions(const struct search *search, size_t first, size_t end) {
  size_t functions = 0;
  for (size_t offset = first; offset < end; offset += WORD) {
    uint64_t word = word_at(search, offset);
    functions += starts_function(search, word) || input_code_at(search->input, word)->is_plt;
  }
  return 2 * functions > (end - first) / WORD;
}

static void note_words(const struct search *search) {
  size_t end = -search->address % WORD;
  for (size_t first = end; first + WORD <= search->bytes.size; first = end + WORD) {
    for (end = first; end + WORD <= search->bytes.size && is_code(search, word_at(search, end));)
      end += WORD;
    bool table = is_function_table(search, first, end) && is_mostly_functions(search, first, end);
    for (size_t offset = first; offset < end; offset += WORD) {
      uint64_t word = word_at(search, offset);
      bool sure = table && starts_function(search, word);
      vector_push(
          search->arena, search->references,
          {word, sure ? search->address + offset : 0, sure ? REFERENCE_POINTER : REFERENCE_FIXED});
    }
  }
}

// Pointers in packed structures, and those cut to 32 bits.
static void note_odd_pointers(const struct search *search) {
  for (size_t offset = 0; offset + HALF <= search->bytes.size; offset++) {
    uint64_t value = load_le(search->bytes.data + offset, HALF);
    if (value - search->code_start < search->code_size &&
        ((search->address + offset) % WORD || offset + WORD > search->bytes.size ||
         word_at(search, offset) != value) &&
        starts_function(search, value))
      vector_push(search->arena, search->references, {value, 0, REFERENCE_PINNED});
  }
}

static void note_distances(const struct search *search) {
  for (size_t offset = -search->address % HALF; offset + HALF <= search->bytes.size;
       offset += HALF) {
    uint64_t target =
        search->address + offset + (uint64_t)(int32_t)load_le(search->bytes.data + offset, HALF);
    if (starts_function(search, target))
      vector_push(search->arena, search->references, {target, 0, REFERENCE_PINNED});
  }
}

void find_bare_pointers(const struct input *input, const struct section *section,
                        struct arena *arena, reference_vector *references) {
  if (!input->code.count)
    return;
  uint64_t start = input->code.items[0].start;
  const struct search search = {input,
                                arena,
                                references,
                                section->bytes,
                                section->header.sh_addr,
                                start,
                                vector_last(&input->code)->end - start};
  if (!input->image.position_independent) {
    note_words(&search);
    note_odd_pointers(&search);
  }
  note_distances(&search);
}
