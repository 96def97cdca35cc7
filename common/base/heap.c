#include "common/base/heap.h"

#include <stdbool.h>

static bool precedes(struct heap_item a, struct heap_item b) {
  return (a.key < b.key) | ((a.key == b.key) & (a.index < b.index));
}

void heap_push(struct arena *arena, struct heap *heap, struct heap_item item) {
  vector_reserve(arena, heap, 1);
  size_t place = heap->count++;
  for (; place && precedes(item, heap->items[(place - 1) / 2]); place = (place - 1) / 2)
    heap->items[place] = heap->items[(place - 1) / 2];
  heap->items[place] = item;
}

struct heap_item heap_pop(struct heap *heap) {
  struct heap_item top = heap->items[0];
  struct heap_item item = heap->items[--heap->count];
  size_t place = 0;
  for (size_t child = 1; child < heap->count; child = 2 * place + 1) {
    child += child + 1 < heap->count && precedes(heap->items[child + 1], heap->items[child]);
    if (!precedes(heap->items[child], item))
      break;
    heap->items[place] = heap->items[child];
    place = child;
  }
  heap->items[place] = item;
  return top;
}
