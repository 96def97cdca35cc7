// Ways to ask where a return address lies.
#include "subjects.h"

#define PLACE(name)                                                                                \
  APART uintptr_t name(void) {                                                                     \
    volatile uintptr_t place = where() + __COUNTER__ % 1;                                          \
    return place;                                                                                  \
  }
#define RANGE(name)                                                                                \
  PLACE(kept_##name) PLACE(kept_##name##_next) SPACER(after_##name) PLACE(moved_##name)

APART uintptr_t where(void) {
  return (uintptr_t)__builtin_return_address(0);
}

RANGE(pair)
RANGE(by_helper)
RANGE(by_size)
RANGE(by_distance)
PLACE(kept_listed)
PLACE(kept_listed_next)
SPACER(after_listed)
RANGE(listed_too)

static const struct {
  void *start, *end;
} ranges[] = {{kept_listed, after_listed}, {kept_listed_too, after_listed_too}};
volatile int two = 2;

APART int is_between(uintptr_t place, void *start, void *end) {
  return place >= (uintptr_t)start && place < (uintptr_t)end;
}

APART int moved_classify(uintptr_t place) {
  if (place >= (uintptr_t)kept_pair && place < (uintptr_t)after_pair)
    return 1;
  return 0;
}

APART int moved_measure(uintptr_t place) {
  if (place - (uintptr_t)kept_by_size < 128)
    return 2;
  return place - (uintptr_t)kept_by_distance <
         (uintptr_t)after_by_distance - (uintptr_t)kept_by_distance;
}

APART int moved_look_up(uintptr_t place) {
  for (int i = 0; i < two; i++)
    if (place >= (uintptr_t)ranges[i].start && place < (uintptr_t)ranges[i].end)
      return i + 1;
  return 0;
}

int main(void) {
  printf("%d %d\n", moved_classify(kept_pair_next()), moved_classify(moved_pair()));
  printf("%d\n", is_between(kept_by_helper_next(), kept_by_helper, after_by_helper));
  printf("%d %d\n", moved_measure(kept_by_size_next()), moved_measure(kept_by_distance_next()));
  printf("%d %d\n", moved_look_up(kept_listed_next()), moved_look_up(kept_listed_too_next()));
}
