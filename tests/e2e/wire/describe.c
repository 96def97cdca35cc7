// Prints schemas/wire-records.md from the tables that pack and unpack the records.
#include <stdio.h>

#include "common/base/numbers.h"
#include "common/base/vector.h"
#include "common/wire/frame.h"

// The build lists every request and reply that the sources define.
#define MESSAGE(name) extern const struct record_type name##_type;
#include "tests/messages.inc"
#undef MESSAGE

static const struct record_type *const messages[] = {
    &hello_type,
#define MESSAGE(name) &name##_type,
#include "tests/messages.inc"
};

static void print_encoding(const struct field *field) {
  switch (field->kind) {
  case FIELD_UNSIGNED:
    printf("uint below 2^%zu", 8 * field->size);
    break;
  case FIELD_TEXT:
    printf("bin of text, or nil");
    break;
  case FIELD_BYTES:
    printf("bin");
    break;
  case FIELD_PLAIN:
    printf("bin of %zu bytes", field->size);
    break;
  case FIELD_PACKED:
    printf("bin of %zu-byte items", field->size);
    break;
  case FIELD_RECORD:
  case FIELD_RECORDS:
    printf("%s[%s](#%s)", field->kind == FIELD_RECORDS ? "array of " : "", field->type->name,
           field->type->name);
    break;
  }
}

static void print_record(const struct record_type *type) {
  printf("\n## %s\n\n| Field | Encoding |\n|---|---|\n", type->name);
  for (size_t i = 0; i < type->field_count; i++) {
    printf("| `%s` | ", type->fields[i].name);
    print_encoding(&type->fields[i]);
    puts(" |");
  }
}

typedef VECTOR(const struct record_type *) type_vector;

static void add_once(struct arena *arena, type_vector *types, const struct record_type *type) {
  vector_each (known, types)
    if (*known == type)
      return;
  vector_push(arena, types, type);
}

int main(void) {
  printf("# Records on the wire, version %d\n\n", WIRE_VERSION);
  puts("`make schemas/wire-records.md` writes this page from the code's tables.\n"
       "[wire.md](wire.md) describes the frames around the records.");
  struct arena arena = {0};
  type_vector types = {0};
  for (size_t i = 0; i < COUNT_OF(messages); i++)
    add_once(&arena, &types, messages[i]);
  for (size_t next = 0; next < types.count; next++) {
    const struct record_type *type = types.items[next];
    print_record(type);
    for (size_t i = 0; i < type->field_count; i++)
      if (type->fields[i].type)
        add_once(&arena, &types, type->fields[i].type);
  }
  arena_release(&arena);
  return 0;
}
