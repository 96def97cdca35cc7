#include "coordinator/source/rpm/tags.h"

#include <stdlib.h>

// Release it with rpmtdFreeData().
static struct rpmtd_s get(Header header, rpmTagVal tag) {
  struct rpmtd_s value;
  if (!headerGet(header, tag, &value, HEADERGET_MINMEM | HEADERGET_RAW))
    rpmtdReset(&value);
  return value;
}

static size_t width_of(rpmTagType type) {
  switch (type) {
  case RPM_CHAR_TYPE:
  case RPM_INT8_TYPE:
    return sizeof(uint8_t);
  case RPM_INT16_TYPE:
    return sizeof(uint16_t);
  case RPM_INT32_TYPE:
    return sizeof(uint32_t);
  case RPM_INT64_TYPE:
    return sizeof(uint64_t);
  default:
    return 0;
  }
}

text_vector tag_texts(Header header, rpmTagVal tag, struct arena *arena) {
  struct rpmtd_s value = get(header, tag);
  text_vector texts = {0};
  if (value.type == RPM_STRING_ARRAY_TYPE)
    vector_append(arena, &texts, value.data, value.count);
  else if (value.type == RPM_STRING_TYPE)
    vector_push(arena, &texts, (const char *)value.data);
  rpmtdFreeData(&value);
  return texts;
}

address_vector tag_numbers(Header header, rpmTagVal tag, struct arena *arena) {
  struct rpmtd_s value = get(header, tag);
  size_t width = width_of(value.type);
  address_vector numbers = {0};
  for (size_t i = 0; width && i < value.count; i++)
    vector_push(arena, &numbers, load_le((const uint8_t *)value.data + i * width, width));
  rpmtdFreeData(&value);
  return numbers;
}

struct bytes tag_bytes(Header header, rpmTagVal tag) {
  struct rpmtd_s value = get(header, tag);
  struct bytes bytes = {value.data, value.count};
  bool is_binary = value.type == RPM_BIN_TYPE;
  rpmtdFreeData(&value);
  return is_binary ? bytes : (struct bytes){0};
}

rpmTagType tag_type(Header header, rpmTagVal tag) {
  struct rpmtd_s value = get(header, tag);
  rpmTagType type = value.type;
  rpmtdFreeData(&value);
  return type;
}

size_t tag_count(Header header, rpmTagVal tag) {
  struct rpmtd_s value = get(header, tag);
  size_t count = value.count;
  rpmtdFreeData(&value);
  return count;
}

// Unlike headerPutString() and its kin, this takes tags that librpm does not know.
static void set(Header header, rpmTagVal tag, rpmTagType type, const void *data, size_t count) {
  struct rpmtd_s value = {
      .tag = tag, .type = type, .count = (rpm_count_t)count, .data = (void *)data};
  headerDel(header, tag);
  if (count)
    headerPut(header, &value, HEADERPUT_DEFAULT);
}

void tag_set_text(Header header, rpmTagVal tag, const char *text) {
  set(header, tag, RPM_STRING_TYPE, text, 1);
}

void tag_set_texts(Header header, rpmTagVal tag, const text_vector *texts) {
  set(header, tag, RPM_STRING_ARRAY_TYPE, texts->items, texts->count);
}

void tag_set_bytes(Header header, rpmTagVal tag, struct bytes bytes) {
  set(header, tag, RPM_BIN_TYPE, bytes.data, bytes.size);
}

void tag_set_numbers(Header header, rpmTagVal tag, rpmTagType type, const address_vector *numbers) {
  struct arena scratch = {0};
  struct buffer packed = {.arena = &scratch};
  vector_each (number, numbers)
    buffer_integer(&packed, *number, width_of(type));
  set(header, tag, type, packed.data, numbers->count);
  arena_release(&scratch);
}

void tag_set_number(Header header, rpmTagVal tag, rpmTagType type, uint64_t number) {
  tag_set_numbers(header, tag, type, &(address_vector){&number, 1, 0});
}

void tag_set_size(Header header, rpmTagVal tag, rpmTagVal long_tag, uint64_t size) {
  bool is_long = size >= UINT32_MAX;
  headerDel(header, is_long ? tag : long_tag);
  tag_set_number(header, is_long ? long_tag : tag, is_long ? RPM_INT64_TYPE : RPM_INT32_TYPE, size);
}

struct bytes header_bytes(Header header, rpmTagVal region, struct arena *arena) {
  Header sealed = headerReload(headerLink(header), region);
  unsigned size = 0;
  void *data = sealed ? headerExport(sealed, &size) : NULL;
  struct buffer bytes = {.arena = arena};
  if (data) {
    buffer_append(&bytes, rpm_header_magic, sizeof rpm_header_magic);
    buffer_append(&bytes, data, size);
  }
  free(data);
  headerFree(sealed);
  return buffer_bytes(&bytes);
}
