// Pointers that no relocation shows. At a fixed load address any word of data may be one, and
// anywhere, a 32-bit distance from itself may stand for one.
#include "worker/survey/parts.h"

enum {
  WORD = sizeof(uint64_t),
  HALF = sizeof(uint32_t),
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

static void note_words(const struct search *search) {
  for (size_t offset = -search->address % WORD; offset + WORD <= search->bytes.size; offset += WORD)
    if (is_code(search, word_at(search, offset)))
      vector_push(search->arena, search->references, {word_at(search, offset), 0, REFERENCE_FIXED});
}

// Pointers in packed structures, and those cut to 32 bits.
static void note_odd_pointers(const struct search *search) {
  for (size_t offset = 0; offset + HALF <= search->bytes.size; offset++) {
    uint64_t value = load_le(search->bytes.data + offset, HALF);
    if (value - search->code_start < search->code_size &&
        ((search->address + offset) % WORD || offset + WORD > search->bytes.size ||
         word_at(search, offset) != value) &&
        starts_function(search, value))
      vector_push(search->arena, search->references, {value, 0, REFERENCE_POSSIBLE});
  }
}

static void note_distances(const struct search *search) {
  for (size_t offset = -search->address % HALF; offset + HALF <= search->bytes.size;
       offset += HALF) {
    uint64_t target =
        search->address + offset + (uint64_t)(int32_t)load_le(search->bytes.data + offset, HALF);
    if (starts_function(search, target))
      vector_push(search->arena, search->references, {target, 0, REFERENCE_POSSIBLE});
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
