// Ways to read code. Each range runs from one kept function into the next.
#include "subjects.h"

#define RANGE(name)                                                                                \
  LEAF(kept_##name) LEAF(kept_##name##_next) SPACER(after_##name) LEAF(moved_##name)
#define LENGTH 200

RANGE(copied)
RANGE(counted)
RANGE(by_helper)
RANGE(by_two_helpers)
RANGE(between)
RANGE(subtracted)
RANGE(in_structure)
RANGE(written_out)
RANGE(by_tail_call)
#define ALIGNED(name, alignment)                                                                   \
  __attribute__((aligned(alignment))) LEAF(kept_before_##name) LEAF(kept_##name)                   \
      SPACER(after_##name) LEAF(moved_##name)
ALIGNED(in_line, 256)
ALIGNED(in_page, 4096)
LEAF(kept_peeked)
LEAF(moved_after_peeked)
LEAF(kept_compared)
LEAF(kept_chosen)
LEAF(kept_other_choice)
LEAF(kept_first_listed)
LEAF(kept_second_listed)
LEAF(kept_third_listed)
SPACER(after_all)

static const struct {
  const char *name;
  long (*function)(long);
} listed[] = {{"a", kept_first_listed}, {"b", kept_second_listed}, {"c", kept_third_listed}};

struct piece {
  bytes start;
  size_t size;
};

volatile int three = 3;

APART unsigned sum(bytes start, size_t size) {
  unsigned total = 0;
  while (size--)
    total = total * 31 + *start++;
  return total;
}

APART unsigned sum_between(bytes start, bytes end) {
  unsigned total = 0;
  for (; start != end; start++)
    total = total * 31 + *start;
  return total;
}

APART unsigned sum_copy(int seed, const void *start, size_t size) {
  unsigned char copy[1024];
  memcpy(copy, start, size);
  return seed + sum(copy, size);
}

APART unsigned pass_on(const void *start) {
  return sum_copy(1, start, LENGTH) + 1;
}

APART unsigned sum_piece(const struct piece *piece) {
  return sum(piece->start, piece->size) + 1;
}

APART unsigned sum_fixed(bytes start) {
  return sum(start, LENGTH);
}

APART unsigned sum_aligned(const void *address) {
  return sum((bytes)((uintptr_t)address & -(uintptr_t)256), 16);
}

APART unsigned moved_sum_page(void) {
  uintptr_t size = getpagesize();
  return sum((bytes)((uintptr_t)kept_in_page & -size), LENGTH);
}

APART unsigned moved_copy(void) {
  unsigned char copy[LENGTH];
  size_t size = sizeof copy;
  void *volatile from = kept_copied;
  memcpy(copy, from, size);
  return sum(copy, size);
}

APART unsigned moved_count(void) {
  unsigned total = 0;
  for (int i = 0; i < LENGTH; i++)
    total = total * 31 + ((bytes)kept_counted)[i];
  return total;
}

APART unsigned moved_list(void) {
  unsigned total = 0;
  for (int i = 0; i < three; i++)
    total = total * 31 + sum((bytes)listed[i].function, 8) + listed[i].name[0];
  return total;
}

APART unsigned moved_describe(void) {
  struct piece piece = {(bytes)kept_in_structure, LENGTH};
  return sum_piece(&piece) + 1;
}

int main(int argc, char **argv) {
  printf("%u %u %u\n", moved_copy(), moved_count(), moved_list());
  printf("%u %u\n", sum((bytes)kept_by_helper, LENGTH), pass_on(kept_by_two_helpers));
  printf("%u\n", sum_between((bytes)kept_between, (bytes)after_between));
  printf("%u\n", sum_copy(0, kept_subtracted, (bytes)after_subtracted - (bytes)kept_subtracted));
  printf("%u %u\n", moved_describe(), ((volatile unsigned char *)kept_peeked)[1]);
  printf("%d\n", !memcmp(kept_compared, argv[0], three));
  printf("%u\n", sum(argc > 1 ? (bytes)kept_chosen : (bytes)kept_other_choice, 8));
  printf("%u %u %u\n", sum_fixed((bytes)kept_by_tail_call), sum_aligned(kept_in_line),
         moved_sum_page());
  fwrite(kept_written_out, 1, LENGTH, stdout);
  printf("%ld\n", kept_copied(27) + kept_counted_next(27) + kept_peeked(27) + moved_copied(27));
}
