// Longer ways from an address to its use.
#include "subjects.h"

#include <sys/syscall.h>

LEAF(kept_assigned)
LEAF(kept_assigned_later)
LEAF(kept_initial)
LEAF(kept_across_switch)
LEAF(kept_across_call)
LEAF(kept_by_system_call)
LEAF(kept_by_remainder)
LEAF(kept_backwards)
LEAF(kept_backwards_next)
SPACER(after_backwards)
LEAF(kept_bounded)
LEAF(kept_bounded_next)
SPACER(after_bounded)
LEAF(moved_leaf)

volatile int three = 3;
void *assigned, *initial = kept_initial;
uintptr_t low, high;
long (*callback)(long);

APART unsigned sum(bytes start, size_t size) {
  unsigned total = 0;
  for (size_t i = 0; i < size; i++)
    total = total * 31 + start[i];
  return total;
}

APART void moved_assign(void) {
  assigned = kept_assigned;
  callback = moved_leaf;
}

APART void moved_assign_bounds(void) {
  low = (uintptr_t)kept_bounded;
  high = (uintptr_t)after_bounded;
}

APART unsigned moved_sum_assigned(void) {
  return sum(assigned, 8) + callback(27);
}

APART int moved_is_inside(uintptr_t place) {
  return place >= low && place < high;
}

APART unsigned moved_switch(bytes start, int which) {
  switch (which) {
  case 0:
    return moved_leaf(2) + 1;
  case 1:
    return moved_leaf(3) * 3;
  case 2:
    return moved_leaf(5) - 1;
  case 3:
    return start[0] + start[2];
  case 4:
    return moved_leaf(9) ^ 3;
  case 5:
    return moved_leaf(11) | 64;
  default:
    return 0;
  }
}

static __attribute__((noinline)) int triple(int x) {
  return x * three;
}

APART unsigned moved_call_first(void) {
  bytes volatile hidden = (bytes)kept_across_call;
  bytes start = hidden;
  return start[triple(1)];
}

APART unsigned moved_count_down(void) {
  unsigned total = 0;
  for (int i = 199; i >= 0; i--)
    total = total * 31 + ((bytes)kept_backwards)[i];
  return total;
}

APART long moved_open(void) {
  uintptr_t size = getpagesize(), address = (uintptr_t)kept_by_remainder;
  return mprotect((void *)(address - address % size), size, OPEN) +
         syscall(SYS_mprotect, PAGE_OF(kept_by_system_call), 4096, OPEN);
}

int main(int argc, char **argv) {
  moved_assign();
  moved_assign_bounds();
  printf("%u %u %d\n", moved_sum_assigned(), sum(initial, 8), moved_is_inside(argc));
  assigned = kept_assigned_later;
  printf("%u %u\n", moved_sum_assigned(), moved_switch((bytes)kept_across_switch, three));
  printf("%u %u %ld\n", moved_call_first(), moved_count_down(), moved_open());
}
