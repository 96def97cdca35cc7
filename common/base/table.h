// The hash table: from a key of two words to a number other than zero. Anything longer has its
// digest for a key. Nothing shows the order of the slots, so no output can depend on it.
#pragma once

#include "common/base/bytes.h"
#include "common/base/vector.h"

struct table_key {
  uint64_t first;
  uint64_t second;
};

struct table_entry {
  struct table_key key;
  uint64_t value; // Zero in a free slot.
};
typedef VECTOR(struct table_entry) table_entry_vector;

// A zeroed table is empty.
struct table {
  struct arena arena;
  struct table_entry *slots;
  size_t capacity; // A power of two.
  size_t count;
};

// `kind` tells apart things that have the same bytes.
struct table_key table_key_of(struct bytes bytes, uint64_t kind);

// Zero if the key is absent.
uint64_t table_get(const struct table *table, struct table_key key);
// Where the key's value is, until the table next changes. It is zero for a new key, and the caller
// must then set it.
uint64_t *table_put(struct table *table, struct table_key key);
void table_remove(struct table *table, struct table_key key);

// Leaves the table empty.
void table_free(struct table *table);
// The entries, sorted by key. Nothing but table_free() may follow, which ends their life too.
table_entry_vector table_sort(struct table *table);
