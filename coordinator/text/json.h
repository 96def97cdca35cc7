// JSON as people's editors save it, and bfarm's values as JSON can hold them.
#pragma once

#include <jansson.h>

#include "common/base/error.h"
#include "common/base/texts.h"

// Accepts UTF-8, and UTF-16 after a byte order mark. A message starts "NAME:LINE:COLUMN: ".
// The caller releases the result with json_decref().
json_t *json_parse_document(struct bytes text, const char *name, struct error *error);

// `text` with control characters, and bytes that are not UTF-8, written as \xNN.
const char *printable_text(struct arena *arena, const char *text);

// Adds the value as JSON text.
void buffer_json(struct buffer *buffer, const json_t *value, size_t flags);
// The value as JSON text in which no control character of a string stands unescaped.
const char *printable_json(struct arena *arena, const json_t *value, size_t flags);
// Writes that, and a newline, to standard output.
void json_print(const json_t *value, size_t flags);

// A JSON string of `text`, or of its printable form if it is not UTF-8. NULL gives NULL, which
// json_pack() leaves out for "o*", as json_object_set_new() does.
json_t *json_from_text(const char *text);
json_t *json_from_texts(const text_vector *texts);
json_t *json_count(uint64_t count);
// A string, since many readers of JSON lose the low bits of large numbers.
json_t *json_address(uint64_t address);

// NULL and 0 stand for members that are absent or of another type.
const char *member_text(const json_t *object, const char *key);
json_int_t member_number(const json_t *object, const char *key);
bool member_is_true(const json_t *object, const char *key);
// Zero too for one that is negative.
uint64_t member_count(const json_t *object, const char *key);
// A text that outlives the object.
const char *member_copy(const json_t *object, const char *key, struct arena *arena);
