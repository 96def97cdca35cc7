// Structs to msgpack and back, steered by a table of their fields, so that a message is described
// once. A record is a msgpack array of its fields in table order.
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"

enum field_kind {
  FIELD_UNSIGNED, // An unsigned integer, enum or bool of `size` bytes.
  FIELD_TEXT,     // const char *, which may be NULL and need not be UTF-8.
  FIELD_BYTES,    // struct bytes
  FIELD_PLAIN,    // A struct or array of `size` bytes with no pointers or padding, as one bin.
  FIELD_PACKED,   // A VECTOR of such items of `size` bytes, as one bin.
  FIELD_RECORD,   // A struct described by `type`.
  FIELD_RECORDS,  // A VECTOR of those.
};

struct field {
  const char *name;
  enum field_kind kind;
  size_t offset;
  size_t size;
  const struct record_type *type;
};

struct record_type {
  const char *name;
  size_t size;
  const struct field *fields;
  size_t field_count;
};

#define MEMBER_OF(tag, member) (((struct tag *)0)->member)
#define FIELD_OF(tag, member, kind, size, type)                                                    \
  { #member, kind, offsetof(struct tag, member), size, type }
#define UNSIGNED_FIELD(tag, member)                                                                \
  FIELD_OF(tag, member, FIELD_UNSIGNED, sizeof MEMBER_OF(tag, member), NULL)
#define TEXT_FIELD(tag, member) FIELD_OF(tag, member, FIELD_TEXT, 0, NULL)
#define BYTES_FIELD(tag, member) FIELD_OF(tag, member, FIELD_BYTES, 0, NULL)
#define PLAIN_FIELD(tag, member)                                                                   \
  FIELD_OF(tag, member, FIELD_PLAIN, sizeof MEMBER_OF(tag, member), NULL)
#define PACKED_FIELD(tag, member)                                                                  \
  FIELD_OF(tag, member, FIELD_PACKED, sizeof *MEMBER_OF(tag, member).items, NULL)
#define RECORD_FIELD(tag, member, type) FIELD_OF(tag, member, FIELD_RECORD, 0, &(type))
#define RECORDS_FIELD(tag, member, type) FIELD_OF(tag, member, FIELD_RECORDS, 0, &(type))

// Defines `TAG_type`, which describes `struct TAG`.
#define RECORD_TYPE(tag, ...)                                                                      \
  static const struct field tag##_fields[] = {__VA_ARGS__};                                        \
  const struct record_type tag##_type = {#tag, sizeof(struct tag), tag##_fields,                   \
                                         sizeof tag##_fields / sizeof(struct field)}

void record_pack(const struct record_type *type, const void *record, struct buffer *out);
// Starts a record whose only field is FIELD_RECORDS. The caller goes on to pack `count` of those.
void record_start_list(size_t count, struct buffer *out);

// Everything that the record points to is copied into `arena`; its vectors have no spare capacity.
bool record_unpack(const struct record_type *type, struct bytes packed, struct arena *arena,
                   void *record, struct error *error);

// The same with a digest after the record, for files in which damage must not pass for content.
void record_pack_sealed(const struct record_type *type, const void *record, struct buffer *out);
bool record_unpack_sealed(const struct record_type *type, struct bytes packed, struct arena *arena,
                          void *record);
