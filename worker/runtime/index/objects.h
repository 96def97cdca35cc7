// The objects that glibc's loader has mapped, as far as the index needs to know them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/model/index_parameters.h"

struct dynamic_entry {
  int64_t tag;
  uint64_t value;
};

// The start of struct link_map. All but `real` is public.
struct object {
  uint64_t bias;
  const char *name;
  const struct dynamic_entry *dynamic;
  const struct object *next, *previous;
  const struct object *real; // Another, if this one only stands for it in a second namespace.
};
_Static_assert(offsetof(struct object, real) == REAL_OBJECT_OFFSET, "as the survey confirms it");

// struct r_scope_elem
struct scope {
  const struct object *const *objects;
  uint32_t count;
};
_Static_assert(offsetof(struct scope, count) == SCOPE_COUNT_OFFSET, "as the survey confirms it");

struct object_facts {
  const uint32_t *hash_table; // DT_GNU_HASH. NULL if the object cannot be indexed.
  uint64_t lookups;           // Its relocations that name a symbol and are not put off.
};
struct object_facts read_object(const struct object *object);

// Every word of the table's chains that a search can reach. Each is a hash, but for its lowest bit.
struct hashes {
  const uint32_t *words;
  size_t count;
};
struct hashes hashes_in(const uint32_t *hash_table);

uint32_t hash_of_name(const char *name);
