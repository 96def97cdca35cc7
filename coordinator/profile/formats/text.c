#include "coordinator/profile/formats/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct text_reader text_open(struct bytes text) {
  struct text_reader reader = {.cursor = cursor_over(text, "text")};
  if (!word_is(cursor_bytes(&reader.cursor, strlen(BYTE_ORDER_MARK)), BYTE_ORDER_MARK))
    reader.cursor = cursor_over(text, "text");
  return reader;
}

static bool is_blank(uint8_t byte) {
  return byte == ' ' || byte == '\t';
}

static struct bytes without_first(struct bytes bytes, size_t count) {
  return count < bytes.size ? (struct bytes){bytes.data + count, bytes.size - count}
                            : (struct bytes){0};
}

static struct bytes take_line(struct cursor *cursor) {
  struct cursor ahead = *cursor;
  size_t length = 0;
  uint8_t end = 0;
  while (cursor_left(&ahead) && (end = cursor_u8(&ahead)) != '\n' && end != '\r')
    length++;
  struct bytes line = cursor_bytes(cursor, length);
  *cursor = ahead;
  if (end == '\r' && cursor_u8(&ahead) == '\n')
    *cursor = ahead;
  return line;
}

bool text_next_line(struct text_reader *reader, struct bytes *line) {
  while (cursor_left(&reader->cursor)) {
    *line = take_line(&reader->cursor);
    reader->line_number++;
    struct bytes rest = *line;
    if (take_word(&rest).size)
      return true;
  }
  return false;
}

struct bytes take_word(struct bytes *line) {
  while (line->size && is_blank(line->data[0]))
    *line = without_first(*line, 1);
  struct bytes word = {line->data, 0};
  while (word.size < line->size && !is_blank(word.data[word.size]))
    word.size += word.data[word.size] == '\\' && word.size + 1 < line->size ? 2 : 1;
  *line = without_first(*line, word.size);
  return word;
}

bool word_is(struct bytes word, const char *text) {
  return bytes_equal(word, text_bytes(text));
}

static unsigned digit_value(uint8_t byte) {
  if (byte >= '0' && byte <= '9')
    return byte - (unsigned)'0';
  unsigned letter = byte | (unsigned)' ';
  return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : UINT8_MAX;
}

bool word_to_number(struct bytes word, unsigned base, uint64_t *value) {
  if (base == 16 && word.size > 2 && word.data[0] == '0' && (word.data[1] | ' ') == 'x')
    word = without_first(word, 2);
  *value = 0;
  for (size_t i = 0; i < word.size; i++) {
    unsigned digit = digit_value(word.data[i]);
    if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
        __builtin_add_overflow(*value, digit, value))
      return false;
  }
  return word.size;
}
