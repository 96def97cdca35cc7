// A priority queue of indices. Nothing is ever updated in it: a user pushes an index again with a
// new version, and passes over the outdated ones when they come up.
#pragma once

#include "common/base/vector.h"

struct heap_item {
  uint64_t key; // The least comes out first. Among equals, the least index does.
  uint32_t index;
  uint32_t version;
};

// A zeroed heap is empty.
struct heap {
  struct heap_item *items;
  size_t count;
  size_t capacity;
};

void heap_push(struct arena *arena, struct heap *heap, struct heap_item item);
// The heap must not be empty.
struct heap_item heap_pop(struct heap *heap);
