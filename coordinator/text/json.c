#include "coordinator/text/json.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "coordinator/text/utf16.h"

enum {
  DELETE = 0x7f,
  C1_LEAD = 0xc2,
  C1_END = 0xa0,
  THREE_LEAD = 0xe0,
  FOUR_LEAD = 0xf0,
};

// jansson stops just after the token that it did not expect.
static const char *mend_for(struct bytes text, const json_error_t *problem) {
  if (json_error_code(problem) == json_error_duplicate_key)
    return "; give each key once";
  if (json_error_code(problem) == json_error_invalid_utf8)
    return "; save the file as UTF-8";
  size_t end = (size_t)problem->position;
  if (json_error_code(problem) != json_error_invalid_syntax || !end || end > text.size)
    return "";
  uint8_t last = text.data[--end];
  while (end && isspace(text.data[end - 1]))
    end--;
  if (last == '/' || last == '#')
    return "; JSON has no comments, so remove this one";
  if ((last == '}' || last == ']') && end && text.data[end - 1] == ',')
    return "; remove the comma after the last item";
  if (last == '\'' || last > 0x7f)
    return "; put text in plain double quotes";
  return last == '"' ? "; is a comma or a colon missing before it?" : "";
}

json_t *json_parse_document(struct bytes text, const char *name, struct error *error) {
  static const char utf8_mark[] = "\xef\xbb\xbf";
  struct arena arena = {0};
  json_t *document = NULL;
  json_error_t problem;
  if (bytes_start_with(text, utf8_mark))
    text = (struct bytes){text.data + strlen(utf8_mark), text.size - strlen(utf8_mark)};
  bool wide = bytes_start_with(text, "\xff\xfe") || bytes_start_with(text, "\xfe\xff");
  if (!text.size)
    error_set(error, "%s: the file is empty", name);
  else if ((wide && !from_utf16(&arena, &text)) || memchr(text.data, 0, text.size))
    error_set(error, "%s: this is not JSON text; save the file as UTF-8", name);
  else if (!(document =
                 json_loadb((const char *)text.data, text.size, JSON_REJECT_DUPLICATES, &problem)))
    error_set(error, "%s:%d:%d: %s%s", name, problem.line, problem.column, problem.text,
              mend_for(text, &problem));
  arena_release(&arena);
  return document;
}

// The length of the printable character at `text`, or zero. C1 controls steer terminals too.
static size_t printable_length(const uint8_t *text) {
  if (*text <= DELETE)
    return *text >= ' ' && *text != DELETE;
  if (*text == C1_LEAD && text[1] < C1_END)
    return 0;
  size_t length = 2U + (*text >= THREE_LEAD) + (*text >= FOUR_LEAD);
  json_t *valid = json_stringn((const char *)text, strnlen((const char *)text, length));
  json_decref(valid);
  return valid ? length : 0;
}

const char *printable_text(struct arena *arena, const char *text) {
  struct buffer out = {.arena = arena};
  for (const uint8_t *next = (const uint8_t *)text; *next;) {
    size_t length = printable_length(next);
    buffer_append(&out, next, length);
    if (!length)
      buffer_append(&out, arena_format(arena, "\\x%02x", *next++), strlen("\\x00"));
    next += length;
  }
  buffer_text(&out, "");
  return (const char *)out.data;
}

static int append_dump(const char *text, size_t size, void *buffer) {
  buffer_append(buffer, text, size);
  return 0;
}

void buffer_json(struct buffer *buffer, const json_t *value, size_t flags) {
  json_dump_callback(value, append_dump, buffer, flags);
}

// jansson escapes only the controls below a space. It never cuts a character in two.
static int append_escaped(const char *text, size_t size, void *context) {
  struct buffer *out = context;
  const uint8_t *end = (const uint8_t *)text + size;
  for (const uint8_t *next = (const uint8_t *)text; next < end; next++) {
    bool is_c1 = *next == C1_LEAD && next + 1 < end && next[1] < C1_END;
    next += is_c1;
    if (is_c1 || *next == DELETE)
      buffer_append(out, arena_format(out->arena, "\\u%04x", *next), strlen("\\u0000"));
    else
      buffer_append(out, next, 1);
  }
  return 0;
}

const char *printable_json(struct arena *arena, const json_t *value, size_t flags) {
  struct buffer out = {.arena = arena};
  json_dump_callback(value, append_escaped, &out, flags);
  buffer_text(&out, "");
  return (const char *)out.data;
}

void json_print(const json_t *value, size_t flags) {
  struct arena arena = {0};
  puts(printable_json(&arena, value, flags));
  arena_release(&arena);
}

json_t *json_from_text(const char *text) {
  json_t *string = json_string(text);
  if (string || !text)
    return string;
  struct arena arena = {0};
  string = json_string(printable_text(&arena, text));
  arena_release(&arena);
  return string;
}

json_t *json_from_texts(const text_vector *texts) {
  json_t *list = json_array();
  vector_each (text, texts)
    json_array_append_new(list, json_from_text(*text));
  return list;
}

json_t *json_count(uint64_t count) {
  return json_integer((json_int_t)min_u64(count, INT64_MAX));
}

json_t *json_address(uint64_t address) {
  return json_sprintf("0x%" PRIx64, address);
}

const char *member_text(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

json_int_t member_number(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

bool member_is_true(const json_t *object, const char *key) {
  return json_is_true(json_object_get(object, key));
}

uint64_t member_count(const json_t *object, const char *key) {
  json_int_t number = member_number(object, key);
  return number > 0 ? (uint64_t)number : 0;
}

const char *member_copy(const json_t *object, const char *key, struct arena *arena) {
  const char *text = member_text(object, key);
  return text ? arena_text(arena, text) : NULL;
}
