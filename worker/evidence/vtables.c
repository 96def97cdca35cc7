// Vtables are most of all tables, and are only called through. One starts with an offset and a
// pointer to a type_info, whose second word leads to the class's mangled name. Tables in C have
// that shape too, so it is the name that tells them apart.
#include "worker/evidence/slots.h"

#include <stdlib.h>

enum {
  VTABLE_HEAD = 2 * WORD,
  MOST_BASE_OFFSETS = 4, // Those of virtual bases come before the head.
  OFFSET_BITS = 24,
};

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$."

// Each identifier follows its length. Template arguments and nested names end with an E.
static bool is_class_name(const char *name) {
  name += name[0] == '*'; // gcc marks those of one file.
  size_t size = strspn(name, DIGITS LETTERS);
  size_t start = strcspn(name, DIGITS);
  if (name[size] || start == size || (start && !strchr("NSZ", name[0])))
    return false;
  char *identifier = NULL;
  unsigned long length = strtoul(name + start, &identifier, 10);
  size_t left = size - (size_t)(identifier - name);
  if (!length || length > left)
    return false;
  return name[0] == 'Z' || name[size - 1] == 'E' ||
         (length == left && (!start || !strncmp(name, "St", start)));
}

static uint64_t data_pointer_at(const struct slots *slots, uint64_t address) {
  uint64_t pointer = slot_at(slots, address).pointer;
  return is_code_address(slots->input, pointer) ? 0 : pointer;
}

static bool is_offset(const struct slots *slots, uint64_t address) {
  return !slot_at(slots, address).pointer &&
         fits_signed(number_at(slots->input, address, WORD), OFFSET_BITS);
}

static bool starts_vtable(const struct slots *slots, uint64_t address) {
  uint64_t type = data_pointer_at(slots, address + WORD);
  if (!type || !is_offset(slots, address) || number_at(slots->input, address, WORD) > 0)
    return false;
  uint64_t name = data_pointer_at(slots, type + WORD);
  if (!name)
    return false;
  struct cursor text = cursor_over(image_bytes_at(&slots->input->image, name), "a name");
  return is_class_name(cursor_text(&text));
}

bool is_vtable(const struct slots *slots, uint64_t address) {
  for (unsigned at = 0; at <= MOST_BASE_OFFSETS * WORD && is_offset(slots, address + at);
       at += WORD)
    if (starts_vtable(slots, address + at))
      return true;
  return starts_vtable(slots, address - VTABLE_HEAD);
}
