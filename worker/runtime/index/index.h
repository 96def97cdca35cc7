// The index of one process: for each hash, the first object that may have a symbol with it.
//
// It stores no keys. Each hash has two slots, and a slot holds the rank of the first object that
// has any hash of that slot. The later of the two objects cannot come after the first that has the
// hash itself, and it mostly is that one.
#pragma once

#include "worker/runtime/index/fetch.h"
#include "worker/runtime/index/objects.h"

enum {
  LINE_SIZE = 64,   // Both slots of a hash lie in one line of the processor's cache.
  FIRST_RANK = 255, // Ranks fall from there, so that a fresh slot stands for no object.
};

struct indexed_object {
  const struct object *object;
  const struct hash_table *hash_table;
  struct symbol_range hashed;
  struct symbols symbols;
  struct relocations data, calls;
};

struct index {
  const struct scope *scope; // NULL if the process does without.
  struct indexed_object *objects;
  uint32_t last;  // The position of the last object that it covers.
  uint32_t shift; // In a long scope, 1 << shift neighbours share a rank.
  uint64_t lines;
  volatile struct fetcher fetcher;
  _Alignas(LINE_SIZE) uint8_t ranks[];
};

struct slots {
  size_t one, other;
};

static inline struct slots slots_of(uint64_t lines, uint32_t hash) {
  uint64_t mixed = (hash >> 1) * 0x9e3779b97f4a7c15;
  size_t line = ((mixed >> 32) * lines >> 32) * LINE_SIZE;
  return (struct slots){line + (mixed >> 26) % LINE_SIZE, line + (mixed >> 20) % LINE_SIZE};
}

// A search always looks at one object, so it is given the last if there is none.
static inline uint32_t first_candidate(const struct index *index, uint32_t hash) {
  struct slots slots = slots_of(index->lines, hash);
  uint32_t one = index->ranks[slots.one];
  uint32_t other = index->ranks[slots.other];
  uint32_t position = (FIRST_RANK - (one < other ? one : other)) << index->shift;
  return position < index->last ? position : index->last;
}
