#include "coordinator/text/utf16.h"

enum {
  HIGH_SURROGATES = 0xd800,
  LOW_SURROGATES = 0xdc00,
  SURROGATE_BITS = 10,
  FIRST_PAIRED = 0x10000,
  FIRST_OF_TWO_BYTES = 0x80,
  FIRST_OF_THREE_BYTES = 0x800,
  TRAIL_MARK = 0x80,
  TRAIL_BITS = 6,
};

static uint32_t unit_at(struct bytes text, size_t offset) {
  bool is_big_endian = text.data[0] == 0xfe;
  return text.data[offset + is_big_endian] | (uint32_t)text.data[offset + !is_big_endian] << 8;
}

static bool is_among(uint32_t unit, uint32_t surrogates) {
  return unit - surrogates < 1U << SURROGATE_BITS;
}

static uint8_t *put_utf8(uint8_t *out, uint32_t character) {
  static const uint8_t lead_marks[] = {0, 0xc0, 0xe0, 0xf0};
  int trails = (character >= FIRST_OF_TWO_BYTES) + (character >= FIRST_OF_THREE_BYTES) +
               (character >= FIRST_PAIRED);
  *out++ = (uint8_t)(lead_marks[trails] | character >> trails * TRAIL_BITS);
  while (trails--)
    *out++ = (uint8_t)(TRAIL_MARK | (character >> trails * TRAIL_BITS) % (1U << TRAIL_BITS));
  return out;
}

bool from_utf16(struct arena *arena, struct bytes *text) {
  if (text->size % 2)
    return false;
  uint8_t *start = arena_array(arena, 2 * text->size, 1), *out = start;
  for (size_t offset = 2; offset < text->size; offset += 2) {
    uint32_t character = unit_at(*text, offset);
    if (is_among(character, LOW_SURROGATES))
      return false;
    if (is_among(character, HIGH_SURROGATES)) {
      offset += 2;
      if (offset == text->size || !is_among(unit_at(*text, offset), LOW_SURROGATES))
        return false;
      character = FIRST_PAIRED + ((character - HIGH_SURROGATES) << SURROGATE_BITS) +
                  (unit_at(*text, offset) - LOW_SURROGATES);
    }
    out = put_utf8(out, character);
  }
  *text = (struct bytes){start, (size_t)(out - start)};
  return true;
}
