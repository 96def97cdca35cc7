// Tables of functions whose first or next entry is not where it might be expected.
#include "subjects.h"

LEAF(kept_after_import)
LEAF(kept_after_null)
LEAF(kept_wide)
LEAF(kept_wide_next)
LEAF(kept_backwards)
LEAF(kept_backwards_next)
LEAF(kept_case_0)
LEAF(kept_case_1)
LEAF(kept_case_2)
LEAF(kept_case_3)
LEAF(kept_case_4)

LEAF(kept_masked)
LEAF(kept_far)
LEAF(kept_far_next)
APART void kept_far_end(void) {
  __asm__(".rept 20000\nnop\n.endr");
}

volatile int two = 2;
GAP(first_gap)
struct {
  const char *name;
  void *function;
} mixed[] = {{"puts", puts}, {"a", kept_after_import}, {"none", NULL}, {"b", kept_after_null}};
GAP(second_gap)
struct {
  void *function;
  char name[32];
} wide[] = {{kept_wide, "a"}, {kept_wide_next, "b"}};
GAP(third_gap)
void *backwards[] = {kept_backwards, kept_backwards_next};
GAP(last_gap)

APART void moved_show(bytes code) {
  printf("%x\n", code ? *code : 0);
}

#define CASE(number)                                                                               \
  case number:                                                                                     \
    return kept_case_##number;

APART void *moved_pick(int number) {
  switch (number) { CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) }
  return NULL;
}

// An address that is picked from a local array is unsure, and counts for only a part of its range.
APART void moved_sum_far(void) {
  bytes starts[] = {(bytes)kept_far, (bytes)kept_far + 1};
  __asm__("" : : "r"(starts) : "memory");
  bytes start = starts[two - 2];
  unsigned sum = 0;
  for (int i = 0; i < 20000; i++)
    sum = 3 * sum + start[i];
  printf("%x\n", sum);
}

APART void moved_show_masked(void *function) {
  moved_show((bytes)((uintptr_t)function & ~(uintptr_t)1));
}

int main(void) {
  moved_show_masked(kept_masked);
  moved_sum_far();
  for (int i = two - 1; i < 2 * two; i++)
    moved_show(mixed[i].function);
  for (int i = 0; i < two; i++)
    moved_show(wide[i].function);
  for (int i = two; i > 0; i--)
    moved_show(backwards[i - 1]);
  moved_show(moved_pick(two));
}
