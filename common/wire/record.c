#include "common/wire/record.h"

#include <msgpack.h>
#include <string.h>

#include "common/base/digest.h"
#include "common/base/numbers.h"
#include "common/base/vector.h"

// The layout of every VECTOR. Fields are copied in and out, since their item types differ.
typedef VECTOR(uint8_t) any_vector;

static int write_to_buffer(void *buffer, const char *data, size_t size) {
  buffer_append(buffer, data, size);
  return 0;
}

static void pack_binary(msgpack_packer *packer, const void *data, size_t size) {
  msgpack_pack_bin(packer, size);
  write_to_buffer(packer->data, data, size);
}

static any_vector load_vector(const uint8_t *member) {
  any_vector vector;
  memcpy(&vector, member, sizeof vector);
  return vector;
}

static void store_vector(uint8_t *member, void *items, size_t count) {
  any_vector vector = {.items = count ? items : NULL, .count = count};
  memcpy(member, &vector, sizeof vector);
}

static void pack_record(msgpack_packer *packer, const struct record_type *type,
                        const uint8_t *record);

static void pack_field(msgpack_packer *packer, const struct field *field, const uint8_t *member) {
  switch (field->kind) {
  case FIELD_UNSIGNED:
    msgpack_pack_uint64(packer, load_le(member, field->size));
    break;
  case FIELD_TEXT: {
    const char *text = *(const char *const *)member;
    if (text)
      pack_binary(packer, text, strlen(text));
    else
      msgpack_pack_nil(packer);
    break;
  }
  case FIELD_BYTES: {
    const struct bytes *bytes = (const struct bytes *)member;
    pack_binary(packer, bytes->data, bytes->size);
    break;
  }
  case FIELD_PLAIN:
    pack_binary(packer, member, field->size);
    break;
  case FIELD_PACKED: {
    any_vector vector = load_vector(member);
    pack_binary(packer, vector.items, vector.count * field->size);
    break;
  }
  case FIELD_RECORD:
    pack_record(packer, field->type, member);
    break;
  case FIELD_RECORDS: {
    any_vector vector = load_vector(member);
    msgpack_pack_array(packer, vector.count);
    for (size_t i = 0; i < vector.count; i++)
      pack_record(packer, field->type, vector.items + i * field->type->size);
    break;
  }
  }
}

static void pack_record(msgpack_packer *packer, const struct record_type *type,
                        const uint8_t *record) {
  msgpack_pack_array(packer, type->field_count);
  for (size_t i = 0; i < type->field_count; i++)
    pack_field(packer, &type->fields[i], record + type->fields[i].offset);
}

void record_pack(const struct record_type *type, const void *record, struct buffer *out) {
  msgpack_packer packer;
  msgpack_packer_init(&packer, out, write_to_buffer);
  pack_record(&packer, type, record);
}

void record_start_list(size_t count, struct buffer *out) {
  msgpack_packer packer;
  msgpack_packer_init(&packer, out, write_to_buffer);
  msgpack_pack_array(&packer, 1);
  msgpack_pack_array(&packer, count);
}

static bool unpack_unsigned(const struct field *field, const msgpack_object *object,
                            uint8_t *member, struct error *error) {
  if (object->type != MSGPACK_OBJECT_POSITIVE_INTEGER)
    return fail(error, "not an unsigned integer");
  if (field->size < sizeof(uint64_t) && object->via.u64 >> (8 * field->size))
    return fail(error, "too large for %zu bytes", field->size);
  store_le(member, object->via.u64, field->size);
  return true;
}

static bool unpack_binary(const struct field *field, const msgpack_object *object,
                          struct arena *arena, uint8_t *member, struct error *error) {
  if (object->type != MSGPACK_OBJECT_BIN)
    return fail(error, "not binary data");
  const char *data = object->via.bin.ptr;
  size_t size = object->via.bin.size;
  if (field->kind == FIELD_TEXT) {
    if (memchr(data, '\0', size))
      return fail(error, "the text contains a zero byte");
    *(const char **)member = memcpy(arena_array(arena, size + 1, 1), data, size);
  } else if (field->kind == FIELD_BYTES) {
    *(struct bytes *)member = (struct bytes){size ? arena_copy(arena, data, size) : NULL, size};
  } else if (field->kind == FIELD_PLAIN) {
    if (size != field->size)
      return fail(error, "%zu bytes instead of %zu", size, field->size);
    memcpy(member, data, size);
  } else {
    if (size % field->size)
      return fail(error, "%zu bytes are no whole number of items of %zu", size, field->size);
    store_vector(member, size ? arena_copy(arena, data, size) : NULL, size / field->size);
  }
  return true;
}

static bool unpack_record(const struct record_type *type, const msgpack_object *object,
                          struct arena *arena, uint8_t *record, struct error *error);

static bool unpack_records(const struct record_type *type, const msgpack_object *object,
                           struct arena *arena, uint8_t *member, struct error *error) {
  if (object->type != MSGPACK_OBJECT_ARRAY)
    return fail(error, "not an array");
  size_t count = object->via.array.size;
  uint8_t *items = arena_array(arena, count, type->size);
  for (size_t i = 0; i < count; i++)
    if (!unpack_record(type, &object->via.array.ptr[i], arena, items + i * type->size, error))
      return false;
  store_vector(member, items, count);
  return true;
}

static bool unpack_field(const struct field *field, const msgpack_object *object,
                         struct arena *arena, uint8_t *member, struct error *error) {
  if (field->kind == FIELD_UNSIGNED)
    return unpack_unsigned(field, object, member, error);
  if (field->kind == FIELD_RECORD)
    return unpack_record(field->type, object, arena, member, error);
  if (field->kind == FIELD_RECORDS)
    return unpack_records(field->type, object, arena, member, error);
  if (field->kind == FIELD_TEXT && object->type == MSGPACK_OBJECT_NIL)
    return true;
  return unpack_binary(field, object, arena, member, error);
}

// `record` is zeroed.
static bool unpack_record(const struct record_type *type, const msgpack_object *object,
                          struct arena *arena, uint8_t *record, struct error *error) {
  if (object->type != MSGPACK_OBJECT_ARRAY || object->via.array.size != type->field_count)
    return fail(error, "%s is not an array of %zu fields", type->name, type->field_count);
  for (size_t i = 0; i < type->field_count; i++) {
    const struct field *field = &type->fields[i];
    if (!unpack_field(field, &object->via.array.ptr[i], arena, record + field->offset, error))
      return fail_within(error, "%s.%s", type->name, field->name);
  }
  return true;
}

bool record_unpack(const struct record_type *type, struct bytes packed, struct arena *arena,
                   void *record, struct error *error) {
  memset(record, 0, type->size);
  msgpack_unpacked tree;
  msgpack_unpacked_init(&tree);
  size_t end = 0;
  msgpack_unpack_return status =
      msgpack_unpack_next(&tree, (const char *)packed.data, packed.size, &end);
  bool unpacked = status == MSGPACK_UNPACK_SUCCESS && end == packed.size
                      ? unpack_record(type, &tree.data, arena, record, error)
                      : fail(error, "%s is not one whole msgpack value", type->name);
  msgpack_unpacked_destroy(&tree);
  return unpacked;
}

void record_pack_sealed(const struct record_type *type, const void *record, struct buffer *out) {
  size_t start = out->size;
  record_pack(type, record, out);
  struct digest digest = digest_of((struct bytes){out->data + start, out->size - start});
  buffer_append(out, &digest, sizeof digest);
}

bool record_unpack_sealed(const struct record_type *type, struct bytes packed, struct arena *arena,
                          void *record) {
  if (packed.size < sizeof(struct digest))
    return false;
  packed.size -= sizeof(struct digest);
  struct digest digest = digest_of(packed);
  struct error ignored;
  return !memcmp(&digest, packed.data + packed.size, sizeof digest) &&
         record_unpack(type, packed, arena, record, &ignored);
}
