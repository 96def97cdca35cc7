// Pointers that no relocation shows. At a fixed load address any word of data may be one, and
// anywhere, a 32-bit distance from itself may stand for one.
#include "worker/survey/parts.h"

enum {
  WORD = sizeof(uint64_t),
  HALF = sizeof(uint32_t),
};

static bool starts_function(const struct input *input, uint64_t address) {
  return input_code_at(input, address) && input_starts_region(input, address);
}

static void note_words(const struct input *input, struct bytes bytes, uint64_t address,
                       struct arena *arena, reference_vector *references) {
  for (size_t at = -address % WORD; at + WORD <= bytes.size; at += WORD) {
    uint64_t word = load_le(bytes.data + at, WORD);
    if (input_code_at(input, word))
      vector_push(arena, references, {word, 0, REFERENCE_FIXED});
  }
}

// Pointers in packed structures, and those cut to 32 bits.
static void note_odd_pointers(const struct input *input, struct bytes bytes, uint64_t address,
                              struct arena *arena, reference_vector *references) {
  for (size_t at = 0; at + HALF <= bytes.size; at++) {
    uint64_t value = load_le(bytes.data + at, HALF);
    if (starts_function(input, value) && ((address + at) % WORD || at + WORD > bytes.size ||
                                          load_le(bytes.data + at, WORD) != value))
      vector_push(arena, references, {value, 0, REFERENCE_POSSIBLE});
  }
}

void find_bare_pointers(const struct input *input, const struct section *section,
                        struct arena *arena, reference_vector *references) {
  struct bytes bytes = section->bytes;
  uint64_t address = section->header.sh_addr;
  if (!input->image.position_independent) {
    note_words(input, bytes, address, arena, references);
    note_odd_pointers(input, bytes, address, arena, references);
  }
  // The first entry of a jump table is such a distance too, so it does not show a function.
  for (size_t at = -address % HALF; at + HALF <= bytes.size; at += HALF) {
    uint64_t target = address + at + (uint64_t)(int32_t)load_le(bytes.data + at, HALF);
    if (starts_function(input, target))
      vector_push(arena, references, {target, 0, REFERENCE_DERIVED});
  }
}
