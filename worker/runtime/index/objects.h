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

// Elf64_Sym
struct symbol {
  uint32_t name;
  uint8_t info, other;
  uint16_t section;
  uint64_t value, size;
};

// Elf64_Rela
struct relocation {
  uint64_t place;
  uint32_t type, symbol;
  int64_t addend;
};

struct relocations {
  const struct relocation *items;
  size_t count;
};

// DT_GNU_HASH. The buckets follow the filter, and the chains follow them.
struct hash_table {
  uint32_t bucket_count;
  uint32_t first_symbol;
  uint32_t filter_words;
  uint32_t filter_shift;
  uint64_t filter[];
};

// A bucket names the symbol at which its chain starts, or none by zero.
static inline const uint32_t *buckets_of(const struct hash_table *table) {
  return (const uint32_t *)(table->filter + table->filter_words);
}

// By the number of a symbol. Each word is a hash, but for its lowest bit, which ends a chain.
static inline const uint32_t *chains_of(const struct hash_table *table) {
  return buckets_of(table) + table->bucket_count - table->first_symbol;
}

// NULL if the object cannot be indexed. The functions below are only for those that can.
const struct hash_table *hash_table_of(const struct object *object);

struct symbols {
  const struct symbol *items;
  const char *names;
  const uint16_t *versions; // May be NULL.
};
struct symbols symbols_of(const struct object *object);

// The relocations that may name a symbol and are not put off. The loader takes those of data first.
struct relocations data_relocations_of(const struct object *object);
struct relocations call_relocations_of(const struct object *object);

// How many of them name another symbol than the one before, going by a few samples.
size_t estimate_lookups(struct relocations relocations);

// The numbers of all symbols that a search can reach.
struct symbol_range {
  uint32_t first, count;
};
struct symbol_range hashed_symbols(const struct hash_table *table);

uint32_t hash_of_name(const char *name);
