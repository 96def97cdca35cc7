// Ways to patch code, and constant tables.
#include "subjects.h"

#include <stdlib.h>

LEAF(kept_by_helper)
LEAF(kept_directly)
LEAF(kept_through_heap)
LEAF(kept_listed)
LEAF(kept_listed_too)
LEAF(moved_bystander)
LEAF(moved_one)
LEAF(moved_two)
LEAF(moved_three)

struct hook {
  void *place;
  char saved[8];
};

static long (*const victims[8])(long) = {kept_listed, kept_listed_too};
volatile int two = 2;

APART void open_up(void *address) {
  mprotect(HIDDEN_PAGE_OF(address), 8192, OPEN);
}

APART void stub_out(char *function) {
  open_up(function);
  memcpy(function, returns_seven, 8);
  __builtin___clear_cache(function, function + 8);
}

APART struct hook *new_hook(void *place) {
  struct hook *hook = malloc(sizeof *hook);
  hook->place = place;
  memcpy(hook->saved, hook->place, 8);
  stub_out(hook->place);
  return hook;
}

APART long moved_caller(void) {
  long total = 0;
  for (long i = 0; i < 1000; i++)
    total += kept_by_helper(i) + kept_directly(i) + kept_through_heap(i) + kept_listed(i) +
             kept_listed_too(i) + moved_bystander(i);
  return total;
}

static long (*const handlers[])(long) = {moved_one, moved_two, moved_one, moved_two};

APART long moved_handle(unsigned which, long x) {
  return handlers[which & 3](x);
}

APART void replace(const void *slot, const void *with, size_t size) {
  mprotect(HIDDEN_PAGE_OF(slot), 4096, OPEN);
  memcpy((void *)slot, with, size);
}

APART long moved_labels(unsigned which, int change) {
  static void *const labels[] = {&&first, &&second, &&third, &&first};
  if (change)
    replace(&labels[1], &labels[2], sizeof *labels);
  goto *labels[which & 3];
first:
  return moved_one(which) + 100;
second:
  return moved_two(which) + 200;
third:
  return moved_three(which) + 300;
}

APART long moved_offsets(unsigned which, int change) {
  static const int offsets[] = {0, &&second - &&first, &&third - &&first, 0};
  if (change)
    replace(&offsets[1], &offsets[2], sizeof *offsets);
  goto *(&&first + offsets[which & 3]);
first:
  return moved_one(which) + 100;
second:
  return moved_two(which) + 200;
third:
  return moved_three(which) + 300;
}

APART void show(void) {
  long total = 0;
  for (unsigned i = 0; i < 4000; i++)
    total += moved_handle(i, i) + moved_labels(i, 0) + moved_offsets(i, 0);
  printf("%ld %ld\n", moved_caller(), total);
}

int main(void) {
  show();
  stub_out((char *)kept_by_helper);
  new_hook(kept_through_heap);
  for (int i = 0; i < two; i++)
    stub_out((char *)victims[i]);
  mprotect(HIDDEN_PAGE_OF(kept_directly), 8192, OPEN);
  memcpy(kept_directly, returns_seven, 8);
  __builtin___clear_cache((char *)kept_directly, (char *)kept_directly + 8);
  long (*const other)(long) = moved_three;
  replace(&handlers[1], &other, sizeof other);
  moved_labels(0, 1);
  moved_offsets(0, 1);
  show();
}
